package cost

import (
	"strings"
	"testing"
)

func TestArmTypesAreKnownByTheirNames(t *testing.T) {
	for names, arm := range map[string]bool{
		"a1.large m6g.large c7gn.large im4gn.large g5g.xlarge p6e-gb200.36xlarge":                                                 true,
		"t2a-standard-8 c4a-highmem-96-metal n4a-standard-2 a4x-highgpu-4g a4x-maxgpu-4g-metal a5x-highgpu-4g-metal":              true,
		"Standard_D8ps_v5 Standard_D2plds_v6 Standard_E4pds_v6 Standard_B2pts_v2":                                                 true,
		"Standard_ND128isr_NDR_GB200_v6 Standard_ND128isr_GB300_v6":                                                               true,
		"m6i.large m7a.large g4dn.xlarge g6.xlarge p6-b200.48xlarge t2d-standard-8 c4d-standard-8 n4-standard-2 a4-highgpu-8g":    false,
		"Standard_D8as_v5 Standard_NP10s Standard_NC6_Promo Standard_M8-2ms_v2 Standard_ND96isr_H200_v5 Standard_NC24ads_A100_v4": false,
	} {
		for name := range strings.FieldsSeq(names) {
			if armBased.MatchString(name) != arm {
				t.Errorf("%s: want Arm to be %v", name, arm)
			}
		}
	}
}
