package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

var allClients = flag.Bool("all-clients", false, "run every language's package client, in the image of `.ci/docker-engine clients`")

// packageClient is a script that succeeds only if it could download from its default registry.
type packageClient struct {
	script   string
	files    map[string]string
	registry site
}

// network answers for the hosts of the client's registry.
func (c packageClient) network(t *testing.T) internet {
	var hosts []string
	for address := range c.registry {
		host, _, _ := strings.Cut(address, "/")
		hosts = append(hosts, host)
	}
	return newInternet(t, c.registry, hosts...).with(mirrors)
}

func (c packageClient) repository(t *testing.T, settings string) string {
	dir := replayed(t, settings)
	for name, content := range c.files {
		write(t, dir, name, content)
	}
	return dir
}

const (
	central = "repo.maven.apache.org/maven2/example/leaf/1/leaf-1"
	leafPOM = "<groupId>example</groupId><artifactId>leaf</artifactId><version>1</version>"
	stored  = storageHost + "/leaf"
)

func pom(content string) string {
	return "<project><modelVersion>4.0.0</modelVersion>" + content + "</project>"
}

func checksum(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

var maven = packageClient{
	"mvn -B validate",
	map[string]string{"pom.xml": pom("<parent>" + leafPOM + "</parent><artifactId>notes</artifactId>")},
	site{central + ".pom": pom(leafPOM + "<packaging>pom</packaging>")},
}

func packageClients(t *testing.T) map[string]packageClient {
	crate := tarball(t, map[string]string{"leaf-1.0.0/Cargo.toml": "[package]\nname='leaf'\nversion='1.0.0'", "leaf-1.0.0/src/lib.rs": ""})
	gem := tarFile(t, map[string]string{"data.tar.gz": tarball(t, map[string]string{"leaf.rb": ""}), "metadata.gz": gzipped(t,
		"--- !ruby/object:Gem::Specification\nname: leaf\nversion: !ruby/object:Gem::Version {version: 1.0.0}\nplatform: ruby\n"+
			"authors: [a]\nsummary: s\nfiles: [leaf.rb]\nrequire_paths: [.]\nspecification_version: 4\n")})
	zipball := "api.github.com/repos/acme/leaf/zipball/" + strings.Repeat("a", 40)
	return map[string]packageClient{
		"Maven": maven,
		"Gradle": {
			"gradle -q fetch wrapper --gradle-version 9.0.0 --no-validate-url && { ./gradlew; cat ~/.gradle/wrapper/dists/*/*/gradle/arrived; }",
			map[string]string{"build.gradle": "repositories { mavenCentral() }\nconfigurations { leaf }\ndependencies { leaf 'example:leaf:1' }\n" +
				"def jars = configurations.leaf\ntasks.register('fetch') { doLast { println jars.singleFile } }"},
			site{
				central + ".pom": pom(leafPOM), central + ".jar": zipFile(t, nil),
				"services.gradle.org/distributions/gradle-9.0.0-bin.zip": "https://" + stored, stored: zipFile(t, map[string]string{"gradle/": "", "gradle/arrived": ""}),
			},
		},
		"Cargo": {
			"cargo fetch",
			map[string]string{"Cargo.toml": "[package]\nname='notes'\n[dependencies]\nleaf='1'", "src/main.rs": ""},
			site{
				"index.crates.io/config.json":                 `{"dl":"https://static.crates.io/crates"}`,
				"index.crates.io/le/af/leaf":                  `{"name":"leaf","vers":"1.0.0","deps":[],"features":{},"cksum":"` + checksum(crate) + `"}`,
				"static.crates.io/crates/leaf/1.0.0/download": crate,
			},
		},
		"NuGet": {
			"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 dotnet restore",
			map[string]string{"notes.csproj": `<Project Sdk="Microsoft.NET.Sdk"><ItemGroup><PackageReference Include="leaf" Version="1.0.0"/></ItemGroup>
				<PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework></PropertyGroup></Project>`},
			site{
				"api.nuget.org/v3/index.json":        `{"version":"3.0.0","resources":[{"@id":"https://api.nuget.org/flat/","@type":"PackageBaseAddress/3.0.0"}]}`,
				"api.nuget.org/flat/leaf/index.json": `{"versions":["1.0.0"]}`,
				"api.nuget.org/flat/leaf/1.0.0/leaf.1.0.0.nupkg": zipFile(t, map[string]string{
					"leaf.nuspec": "<package><metadata><id>leaf</id><version>1.0.0</version></metadata></package>"}),
			},
		},
		"Bundler": {
			"bundle install",
			map[string]string{"Gemfile": "source 'https://rubygems.org'\ngem 'leaf'"},
			site{
				"index.rubygems.org/versions": "---\nleaf 1.0.0 0\n", "index.rubygems.org/info/leaf": "---\n1.0.0 |checksum:" + checksum(gem) + "\n",
				"rubygems.org/gems/leaf-1.0.0.gem": gem,
			},
		},
		"Composer": {
			"composer install && test -f vendor/acme/leaf/leaf.php",
			map[string]string{"composer.json": `{"require":{"acme/leaf":"1.0.0"}}`},
			site{
				"repo.packagist.org/packages.json": `{"metadata-url":"/p2/%package%.json"}`,
				"repo.packagist.org/p2/acme/leaf.json": `{"packages":{"acme/leaf":[{"name":"acme/leaf","version":"1.0.0",
					"dist":{"type":"zip","url":"https://` + zipball + `"}}]}}`,
				zipball: "https://" + stored,
				stored:  zipFile(t, map[string]string{"leaf/leaf.php": ""}),
			},
		},
		"apt": {
			"for scheme in http https; do echo deb [trusted=yes] $scheme://deb.debian.org/debian leaf/ >/etc/apt/sources.list && " +
				"apt-get update && apt-get download leaf && rm leaf_1_all.deb && update-ca-certificates --fresh || exit; done",
			nil,
			site{
				"deb.debian.org/debian/leaf/Packages": "Package: leaf\nVersion: 1\nArchitecture: all\nFilename: leaf.deb\nSize: 3\nSHA256: " + checksum("deb") + "\n",
				"deb.debian.org/debian/leaf.deb":      "deb",
			},
		},
		"wget": {"wget https://" + central + ".pom", nil, maven.registry},
	}
}

func TestMavenDownloadsFromCentral(t *testing.T) {
	t.Parallel()
	needPrograms(t, "mvn")
	maven.network(t).referee(t, maven.repository(t, "install: "+maven.script), "audit").expect(0, "2 tools")
}

func TestEachLanguagesClientDownloadsInADockerfile(t *testing.T) {
	t.Parallel()
	image, clients := "referee-test/languages", packageClients(t)
	if !*allClients {
		// An image's own variable beats the build's, so such a client has to find the proxy's authority in the usual file.
		image = "referee-test/node\nENV NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt npm_config_cafile="
		clients = map[string]packageClient{"npm": {"npm cache add https://" + central + ".tgz", nil, site{
			central + ".tgz": tarball(t, map[string]string{"package/package.json": `{"name":"leaf","version":"1.0.0"}`}),
		}}}
	}
	for _, name := range slices.Sorted(maps.Keys(clients)) {
		t.Run(name, func(t *testing.T) {
			client := clients[name]
			dir := client.repository(t, "dockerfile: Dockerfile")
			write(t, dir, "Dockerfile", "FROM "+image+"\nWORKDIR /app\nCOPY . .\nRUN "+client.script)
			client.network(t).with(dockerEnv(t)...).referee(t, dir, "audit").expect(0, "2 tools")
		})
	}
}
