package stacktrace

import (
	"bytes"

	"github.com/patchbay-mcp/patchbay/internal/ascii"
)

// An origin is the owner of a frame's code. Changing these lists changes fingerprints.
type origin int8

const (
	applicationCode origin = iota
	libraryCode
	runtimeCode // the standard library and generated code
)

func containsAny(text []byte, substrings ...string) bool {
	for _, substring := range substrings {
		if bytes.Contains(text, []byte(substring)) {
			return true
		}
	}
	return false
}

func hasAnyPrefix(text []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if ascii.At(text, 0) == prefix[0] && ascii.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

func classifyOrigin(f frame) origin {
	if !bytes.ContainsAny(f.file, `/\<:`) || ascii.HasSuffix(f.file, ".cs") {
		return classifyPackage(f)
	}
	switch {
	case containsAny(f.file, "site-packages", "dist-packages", "node_modules", "/gems/", "vendor/", `vendor\`,
		"/.cargo/registry/", ".egg/", ") lib/"):
		return libraryCode
	case hasAnyPrefix(f.file, "node:", "internal/", "<", "ext:", "bun:", "/rustc/", "/var/runtime/"),
		containsAny(f.file, "/lib/python", "/lib64/python", `\Lib\`, `\lib\`, "/lib/ruby/") &&
			!ascii.HasSuffix(f.file, ".js"):
		return runtimeCode
	}
	return applicationCode
}

// classifyPackage classifies a frame of the JVM or .NET by the qualified name of its function.
func classifyPackage(f frame) origin {
	switch {
	case hasAnyPrefix(f.function, "java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.",
		"scala.", "clojure.", "groovy.", "org.codehaus.groovy.", "android.", "androidx.", "com.android.", "dalvik.",
		"System.", "lambda_method"),
		containsAny(f.function, "$$", "$Proxy", "$HibernateProxy"),
		hasAnyPrefix(f.file, "native", "index "):
		return runtimeCode
	case hasAnyPrefix(f.function, "org.springframework.", "org.apache.", "org.hibernate.", "org.eclipse.", "org.jboss.",
		"org.glassfish.", "org.postgresql.", "org.mariadb.", "org.mybatis.", "org.slf4j.", "org.junit.", "org.quartz.",
		"org.redisson.", "org.elasticsearch.", "org.aspectj.", "org.jooq.", "org.h2.", "org.xnio.", "org.thymeleaf.",
		"io.netty.", "io.grpc.", "io.lettuce.", "io.undertow.", "io.micrometer.", "io.opentelemetry.", "io.vertx.",
		"io.quarkus.", "io.micronaut.", "io.ktor.", "io.reactivex.", "io.sentry.", "io.github.resilience4j.",
		"com.zaxxer.", "com.mysql.", "com.fasterxml.", "com.google.", "com.baomidou.", "com.alibaba.", "com.mongodb.",
		"com.rabbitmq.", "com.netflix.", "com.amazonaws.", "com.microsoft.", "com.github.pagehelper.", "cn.hutool.",
		"software.amazon.", "oracle.", "redis.clients.", "reactor.", "okhttp3.", "okio.", "retrofit2.", "feign.",
		"akka.", "ch.qos.", "net.sf.", "net.bytebuddy.",
		"Microsoft.", "Newtonsoft.", "Npgsql.", "MySql", "Dapper.", "Polly.", "Serilog.", "StackExchange.", "MediatR.",
		"AutoMapper.", "Grpc.", "Azure.", "Amazon.", "Swashbuckle.", "Castle."):
		return libraryCode
	}
	return applicationCode
}

func classifyGoOrigin(f frame) origin {
	topLevel := f.function[:ascii.Span(f.function, 0, ascii.IsLower)]
	isDomain := bytes.IndexByte(f.function, '/') > len(topLevel)
	switch {
	case ascii.HasPrefix(f.function, "created by "), !isDomain && ascii.IsAny(topLevel, "panic", "runtime", "net",
		"reflect", "sync", "testing", "encoding", "database", "internal", "io", "os", "strings", "bytes", "sort",
		"slices", "maps", "context", "time", "fmt", "log", "text", "html", "crypto", "bufio", "strconv", "syscall",
		"math", "regexp", "container"):
		return runtimeCode
	case containsAny(f.file, "/pkg/mod/", "vendor/", "@v"):
		return libraryCode
	}
	return applicationCode
}
