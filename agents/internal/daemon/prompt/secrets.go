package prompt

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/agents/internal/process/environ"
)

// MaskSecrets masks the values of variables in a program's output, which is going to be stored, shown, and sent to a model.
// The model has to work from that output, so it spares the values that are plainly paths or words. root is the workspace.
func MaskSecrets(output string, env []string, root string) string {
	// Compiled here, since hooks start this binary all the time, and a check seldom fails.
	secretName := regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASS|PW|AUTH|CRED|PRIVATE|SALT|SEED|COOKIE|SESSION|SIGN`)
	plainWord := regexp.MustCompile(`^[A-Za-z][a-z]{0,15}$`)
	return environ.Mask(output, slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if secretName.MatchString(name) {
			return filepath.IsAbs(value) && exists(value) // It only says where the secret is.
		}
		return plainWord.MatchString(value) || isPath(value, root)
	}))
}

// isPath reports whether value is a piece of root, names a file in it, or begins with one of the host's top folders.
func isPath(value, root string) bool {
	if strings.Contains(root, value) || exists(filepath.Join(root, value)) {
		return true
	}
	// The pattern captures the top folder. It refuses a command line or a query, which may hold more than a path.
	match := regexp.MustCompile(`^(/[^/:]+)[\pL\pN/:._+~-]*$`).FindStringSubmatch(value)
	return match != nil && exists(match[1])
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
