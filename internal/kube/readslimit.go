package kube

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
)

var (
	jvmVariable = regexp.MustCompile(`(^|_)(JAVA|JVM|JDK|CATALINA)(_|$)|_HEAP_OPTS$`)
	jvmArgument = regexp.MustCompile(`(^|[\s/;&"'=])(java(\s|$)|-Xm[sx]\d|-XX:|-javaagent:)|\.jar(\s|$)`)
	jvmImage    = regexp.MustCompile(`(^|[/:_.-])(java|(open)?jdk|jre|jvm|temurin|(amazon)?corretto|zulu|semeru|sapmachine|tomcat|jetty|wildfly)\d*($|[/:_.-])`)
)

// readsLimit reports, for each resource, whether the process may have sized
// itself from the limit when it started, and so won't notice a resize.
func readsLimit(pod *corev1.PodSpec, c *corev1.Container) (reads model.PerResource[bool]) {
	if runsJVM(c) {
		// A JVM derives its heap from one limit and its thread pools from the other.
		return model.PerResource[bool]{true, true}
	}
	for _, field := range resourceFields(pod, c.Name) {
		if name, ok := strings.CutPrefix(field, "limits."); ok {
			if r, ok := ResourceNamed(name); ok {
				reads[r] = true
			}
		}
	}
	return reads
}

// resourceFields lists the fields of a container that any part of the pod refers to.
func resourceFields(pod *corev1.PodSpec, container string) (fields []string) {
	note := func(ref *corev1.ResourceFieldSelector, within string) {
		if ref != nil && (ref.ContainerName == container || ref.ContainerName == "" && within == container) {
			fields = append(fields, ref.Resource)
		}
	}
	for _, list := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range list {
			for _, env := range list[i].Env {
				if env.ValueFrom != nil {
					note(env.ValueFrom.ResourceFieldRef, list[i].Name)
				}
			}
		}
	}
	for i := range pod.Volumes {
		for _, file := range resourceFiles(&pod.Volumes[i]) {
			note(file.ResourceFieldRef, container)
		}
	}
	return fields
}

// resourceFiles lists the files of a volume that show a request or a limit.
func resourceFiles(v *corev1.Volume) (files []corev1.DownwardAPIVolumeFile) {
	if v.DownwardAPI != nil {
		files = append(files, v.DownwardAPI.Items...)
	}
	if v.Projected != nil {
		for _, source := range v.Projected.Sources {
			if source.DownwardAPI != nil {
				files = append(files, source.DownwardAPI.Items...)
			}
		}
	}
	return slices.DeleteFunc(files, func(f corev1.DownwardAPIVolumeFile) bool { return f.ResourceFieldRef == nil })
}

func runsJVM(c *corev1.Container) bool {
	return jvmImage.MatchString(strings.ToLower(c.Image)) ||
		slices.ContainsFunc(slices.Concat(c.Command, c.Args), jvmArgument.MatchString) ||
		slices.ContainsFunc(c.Env, func(env corev1.EnvVar) bool {
			// Few names have a J, and testing for one is far cheaper than the pattern, which runs for each pod admitted.
			likely := strings.Contains(env.Name, "J") || strings.Contains(env.Name, "CATALINA") || strings.HasSuffix(env.Name, "_OPTS")
			return likely && jvmVariable.MatchString(env.Name) || strings.Contains(env.Value, "-Xmx") || strings.Contains(env.Value, "-XX:")
		})
}
