package registry

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/internal/config"
)

// A launcher is a command that downloads and runs one version of a package.
type launcher struct {
	command     string
	args        []string // precede the runtime arguments
	target      []string // follows the runtime arguments
	isContainer bool
}

// newLauncher returns the launcher for spec, or the reason that spec is unsupported. The command depends only on the
// package type, so runtimeHint cannot name an arbitrary program.
func newLauncher(spec packageSpec) (launcher, error) {
	var result launcher
	var indexFlag string
	switch spec.RegistryType {
	case "npm":
		result, indexFlag = launcher{command: "npx", args: []string{"-y"}}, "--registry"
	case "pypi":
		result, indexFlag = launcher{command: "uvx"}, "--default-index"
	case "nuget":
		result, indexFlag = launcher{command: "dnx", args: []string{"--yes"}}, "--source"
	case "oci":
		result = launcher{command: "docker", args: []string{"run", "-i", "--rm"}, isContainer: true}
	default:
		return result, errors.New("this package type is not supported")
	}
	if err := validatePackage(spec); err != nil {
		return result, err
	}
	if result.isContainer {
		image, err := pinImage(spec)
		result.target = []string{image}
		return result, err
	}
	if !isExactVersion(spec.RegistryType, spec.Version) {
		return result, fmt.Errorf("the version %q is not an exact version", spec.Version)
	}
	// A private package must not be looked up in the public index, where anyone could publish that name.
	if spec.RegistryBaseURL != "" {
		result.args = append(result.args, indexFlag+"="+config.EscapeReferences(spec.RegistryBaseURL))
	}
	result.target = []string{spec.Identifier + "@" + spec.Version}
	if spec.RegistryType == "nuget" && len(spec.PackageArguments) > 0 {
		result.target = append(result.target, "--")
	}
	return result, nil
}

func validatePackage(spec packageSpec) error {
	identifierPattern := map[string]string{"npm": `^(@\w[\w.-]*/)?\w[\w.-]*$`,
		"oci": `^\w[\w.:/@-]*$`}[spec.RegistryType]
	selectsOtherPackage := func(input Input) bool {
		flag, _, _ := strings.Cut(cmp.Or(input.Name, input.Value), "=")
		return flag == "--from" || flag == "--package" || flag == "-p" && spec.RegistryType == "npm"
	}
	switch {
	case !regexp.MustCompile(cmp.Or(identifierPattern, `^\w[\w.-]*(\[[\w,-]+\])?$`)).MatchString(spec.Identifier):
		return errors.New("the identifier is invalid")
	case spec.Transport.Type != "stdio":
		return fmt.Errorf("the transport %q requires starting the package separately", spec.Transport.Type)
	case spec.FileSHA256 != "":
		return errors.New("its launcher cannot verify fileSha256")
	case slices.ContainsFunc(spec.RuntimeArguments, selectsOtherPackage):
		return errors.New("its runtime arguments select another package, so the version cannot be pinned")
	}
	return nil
}

// isExactVersion rejects ranges and tags. For npm, 1.2 is a range.
func isExactVersion(registryType, version string) bool {
	pattern := `^\d+(\.\d+)*([.+-]?[a-wA-W][\w.+-]*|[+-][\w.+-]+)?$`
	if registryType == "npm" {
		pattern = `^\d+\.\d+\.\d+([+-][\w.+-]+)?$`
	}
	return regexp.MustCompile(pattern).MatchString(version)
}

// pinImage returns the image reference of spec with a digest, or with a tag other than "latest".
func pinImage(spec packageSpec) (string, error) {
	_, tag, hasTag := strings.Cut(spec.Identifier[strings.LastIndexByte(spec.Identifier, '/')+1:], ":")
	switch {
	case hasTag && tag != "latest":
		return spec.Identifier, nil
	case !hasTag && spec.Version != "latest" && regexp.MustCompile(`^\w[\w.-]*$`).MatchString(spec.Version):
		return spec.Identifier + ":" + spec.Version, nil
	}
	return "", errors.New("the image has no version tag or digest")
}
