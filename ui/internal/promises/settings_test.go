package promises

import (
	"cmp"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/assets"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/tui"
)

// keysOf returns the kind of value of each key of a file, from the type that package config decodes it into.
func keysOf(t *testing.T, typeName string) map[string]string {
	keys := map[string]string{}
	var visit func(key string, form types.Type)
	visit = func(key string, form types.Type) {
		switch under := form.Underlying().(type) {
		case *types.Pointer:
			visit(key, under.Elem())
		case *types.Map:
			visit(key+".NAME", under.Elem())
		case *types.Struct:
			for i := range under.NumFields() {
				if field := under.Field(i); field.Embedded() {
					visit(key, field.Type())
				} else {
					visit(key+"."+cmp.Or(reflect.StructTag(under.Tag(i)).Get("toml"), strings.ToLower(field.Name())), field.Type())
				}
			}
		default:
			keys[key[1:]] = strings.NewReplacer(module+"/config.span", "duration", module+"/config.", "").Replace(form.String())
		}
	}
	visit("", source(t, module+"/config").Scope().Lookup(typeName).Type())

	// Each provider has only the keys that it states. Those that are its own are text.
	const anyProvider = "providers.NAME."
	if _, hasProviders := keys[anyProvider+"env"]; hasProviders {
		for _, name := range config.ProviderNames() {
			for _, key := range config.ProviderCan(name).Keys() {
				keys["providers."+name+"."+key] = cmp.Or(keys[anyProvider+key], "string")
			}
		}
	}
	maps.DeleteFunc(keys, func(key, _ string) bool { return strings.HasPrefix(key, anyProvider) })
	return keys
}

func TestTheKeysOfTheFiles(t *testing.T) {
	lines := []string{"config.toml: keys.leave_pane string"} // The one name in [keys] that is not an action's.
	for file, typeName := range map[string]string{"config.toml": "settingsFile", "baton.toml": "teamFile"} {
		for key, kind := range keysOf(t, typeName) {
			lines = append(lines, file+": "+key+" "+kind)
		}
	}
	compare(t, "settings.txt", lines)
}

func load(t *testing.T, content string) config.Settings {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	settings, err := config.Load(path)
	must(t, err)
	return settings
}

func TestThePrintedDefaultsAreTheDefaults(t *testing.T) {
	if printed, none := load(t, assets.DefaultConfig()), load(t, ""); !reflect.DeepEqual(printed, none) {
		t.Errorf("they read as\n%+v, and an empty file as\n%+v", printed, none)
	}
}

func TestThePrintedDefaultsShowEveryKey(t *testing.T) {
	examples := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(assets.DefaultConfig(), "$1")
	must(t, tui.CheckKeys(load(t, examples), "assets/config.toml"))
	var file map[string]any
	must(t, toml.Unmarshal([]byte(examples), &file))
	for key := range keysOf(t, "settingsFile") {
		if !holds(file, strings.Split(key, ".")) {
			t.Errorf("assets/config.toml lacks %s", key)
		}
	}
}

func holds(value any, key []string) bool {
	table, _ := value.(map[string]any)
	for name, inner := range table {
		if (key[0] == name || key[0] == "NAME") && (len(key) == 1 || holds(inner, key[1:])) {
			return true
		}
	}
	return false
}
