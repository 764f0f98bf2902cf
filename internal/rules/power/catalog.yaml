# A CPU's maxWatts is its TDP. A GPU's density is its maxWatts unless given.
cpus:
  AMD_EPYC_9375F: {maxWatts: 320, density: 486.4}
  AMD_EPYC_9534: {maxWatts: 280, density: 473.6}
  AMD_EPYC_9654: {maxWatts: 360, density: 710.4}
  AMD_EPYC_9655: {maxWatts: 400, density: 1040}
  AMD_EPYC_9965: {maxWatts: 500, density: 1776}
  INTEL_XEON_GOLD_6530: {maxWatts: 270, density: 256}
gpus:
  AMD_INSTINCT_MI300X: {minWatts: 350, maxWatts: 750, aliases: [AMD Instinct MI300X OAM]}
  AMD_RADEON_PRO_W7900: {minWatts: 200, maxWatts: 295}
  NVIDIA_H100_NVL: {minWatts: 200, maxWatts: 400}
  NVIDIA_H100_SXM: {minWatts: 350, maxWatts: 700, aliases: [NVIDIA H100 80GB HBM3, NVIDIA H100 SXM5 80GB]}
  NVIDIA_L40S: {minWatts: 200, maxWatts: 350}
