package kube

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

// process is what a container's image, command and environment tell of how it uses its limits.
type process struct {
	readsLimit model.PerResource[bool]
	ceiling    model.Bytes
}

var (
	bothLimits  = model.PerResource[bool]{true, true}
	memoryLimit = model.PerResource[bool]{model.Memory: true}
)

// selfSizer is a runtime or a server that takes the size of its heap, cache or thread pools from a limit.
type selfSizer struct {
	reads model.PerResource[bool]
	// images, programs and variables are words in the image's name, in the command, and in the name of a variable.
	images, programs, variables []string
}

var selfSizers = []selfSizer{
	{ // The JVM.
		reads: bothLimits,
		images: strings.Fields("java jdk openjdk jre jvm temurin corretto amazoncorretto zulu semeru sapmachine tomcat jetty wildfly " +
			"elasticsearch opensearch kafka zookeeper cassandra keycloak jenkins"),
		programs: []string{"java"}, variables: []string{"JAVA", "JVM", "JDK", "CATALINA"},
	},
	{reads: bothLimits, images: []string{"dotnet", "aspnet"}, programs: []string{"dotnet"}, variables: []string{"DOTNET", "ASPNETCORE", "COMPlus"}},
	{reads: memoryLimit, images: []string{"nodejs"}, programs: []string{"node", "npm", "npx", "yarn", "pnpm"}},
	{reads: memoryLimit, variables: []string{"AUTOMEMLIMIT"}},
	{reads: memoryLimit, images: []string{"mongo", "mongodb", "clickhouse", "rabbitmq"}},
}

// configuredByFile lists the images of servers whose cache is usually sized in a file, which the pod's spec doesn't show.
var configuredByFile = []string{"postgres", "postgresql", "mysql", "mariadb", "redis", "valkey", "memcached"}

var (
	jvmOption = regexp.MustCompile(`-Xm[sx]\d|-XX:|-javaagent:|\.jar(\s|$)`)
	nodeImage = regexp.MustCompile(`(^|/)node(:|@|$)`)
	// ceilingOption matches the options of Redis and Valkey, of Node.js and of memcached.
	ceilingOption = regexp.MustCompile(`(?i)(?:--(maxmemory)|--max[-_]old[-_]space[-_]size|--memory-limit)[= ]+["']?(\S*)`)
	memorySize    = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?)([kmgt]?)(i?b?)["';]*$`)
)

// summaryVariable holds, in a trimmed container, what inspect found in the whole one. No real variable has such a name.
const summaryVariable = "=tare"

// summary is the environment that stands in for a container's command and environment.
func summary(c *corev1.Container) []corev1.EnvVar {
	p := inspect(c)
	if p == (process{}) {
		return nil
	}
	value := strconv.FormatInt(int64(p.ceiling), 10)
	for _, r := range model.AllResources {
		if p.readsLimit[r] {
			value += " " + r.String()
		}
	}
	return []corev1.EnvVar{{Name: summaryVariable, Value: value}}
}

func fromSummary(value string) (p process) {
	ceiling, reads, _ := strings.Cut(value, " ")
	bytes, _ := strconv.ParseInt(ceiling, 10, 64)
	for _, r := range model.AllResources {
		p.readsLimit[r] = strings.Contains(reads, r.String())
	}
	p.ceiling = model.Bytes(bytes)
	return p
}

func inspect(c *corev1.Container) (p process) {
	if len(c.Env) > 0 && c.Env[0].Name == summaryVariable {
		return fromSummary(c.Env[0].Value)
	}
	command := strings.Join(slices.Concat(c.Command, c.Args), " ")
	p.readOptions(command)
	var variables []string
	for _, env := range c.Env {
		p.readVariable(env)
		variables = append(variables, strings.Split(env.Name, "_")...)
	}
	image := strings.ToLower(c.Image)
	images := strings.FieldsFunc(image, func(r rune) bool { return r < 'a' || r > 'z' })
	programs := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n/;&\"'=", r) })
	for _, s := range selfSizers {
		if shares(images, s.images) || shares(programs, s.programs) || shares(variables, s.variables) {
			p.reads(s.reads)
		}
	}
	if slices.Contains(images, "node") && nodeImage.MatchString(image) {
		p.reads(memoryLimit)
	}
	if p.ceiling == 0 && shares(images, configuredByFile) {
		p.ceiling = model.UnknownCeiling
	}
	return p
}

func shares(words, known []string) bool {
	return slices.ContainsFunc(known, func(word string) bool { return slices.Contains(words, word) })
}

func (p *process) reads(limits model.PerResource[bool]) {
	for _, r := range model.AllResources {
		p.readsLimit[r] = p.readsLimit[r] || limits[r]
	}
}

func (p *process) readVariable(env corev1.EnvVar) {
	switch {
	case env.Name == "GOMEMLIMIT":
		if env.Value != "off" {
			p.given(env.Value, 1)
		}
	case env.Name == "NODE_ENV", env.Name == "NODE_OPTIONS":
		p.reads(memoryLimit)
	case strings.HasSuffix(env.Name, "_HEAP_OPTS"):
		p.reads(bothLimits)
	}
	p.readOptions(env.Value)
}

// readOptions looks for plain text first, since the patterns cost far more and this runs for each pod admitted.
func (p *process) readOptions(text string) {
	if (strings.Contains(text, "-X") || strings.Contains(text, "java") || strings.Contains(text, ".jar")) && jvmOption.MatchString(text) {
		p.reads(bothLimits)
	}
	if !strings.Contains(text, "--m") {
		return
	}
	for _, option := range ceilingOption.FindAllStringSubmatch(text, -1) {
		if inBytes := option[1] != ""; inBytes {
			p.given(option[2], 1)
		} else {
			p.given(option[2], model.MiB)
		}
	}
}

// given notes a ceiling, in unit if it names none. Decimal units count as binary, which errs on the safe side.
func (p *process) given(text string, unit model.Bytes) {
	parts := memorySize.FindStringSubmatch(text)
	if parts == nil {
		p.ceiling = model.UnknownCeiling
		return
	}
	if parts[2] != "" {
		unit = 1 << (10 * (1 + strings.Index("kmgt", strings.ToLower(parts[2]))))
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	p.ceiling = max(p.ceiling, model.Bytes(min(number*float64(unit), float64(model.UnknownCeiling))))
}
