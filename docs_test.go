package weibo_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weibo/weibo/internal/keys"
)

var (
	codeBlockPattern   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	inlineCodePattern  = regexp.MustCompile("`([^`\n]+)`")
	placeholderPattern = regexp.MustCompile(`<\w+>`)
	linkPattern        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuationPattern = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// keyProgram prints the key that each template gives to the ID 7. Templates are variables,
// which reflection cannot list, so the test generates a call for each declaration.
const keyProgram = `package main

import (
	"fmt"

	"github.com/weibo/weibo/internal/keys"
)

func main() {
	for _, value := range []any{%s} {
		if template, ok := value.(keys.Template); ok {
			fmt.Println(keys.Prefix("weibo").Key(template, 7))
		}
	}
}
`

func TestDocs_ListEveryKey(t *testing.T) {
	t.Parallel()
	var patterns []string
	for line := range strings.Lines(readTextFile(t, "docs/keys.md")) {
		cells := strings.Split(line, "|")
		if len(cells) < 3 {
			continue
		}
		for _, match := range inlineCodePattern.FindAllStringSubmatch(cells[1], -1) {
			patterns = append(patterns, placeholderPattern.ReplaceAllString(regexp.QuoteMeta(match[1]), `\w+`))
		}
	}
	documented := regexp.MustCompile(`^weibo::(` + strings.Join(patterns, "|") + `)$`)

	for _, key := range slices.Concat(listTemplateKeys(t), listPrefixMethodKeys(t)) {
		assert.True(t, documented.MatchString(key), "docs/keys.md has no row for the key %s", key)
	}
}

// listTemplateKeys returns a key of each exported Template variable in package keys, and the commit markers.
func listTemplateKeys(t *testing.T) []string {
	var variables []string
	for _, group := range readGodoc(t, "internal/keys").Vars {
		for _, name := range group.Names {
			variables = append(variables, "keys."+name)
		}
	}
	sources := map[string]string{"docs/listkeys/main.go": fmt.Sprintf(keyProgram, strings.Join(variables, ", "))}
	templateKeys := strings.Fields(runGoWithSources(t, sources, "run", "./docs/listkeys"))
	require.Contains(t, templateKeys, "weibo::user::{7}::fans")

	prefix := keys.Prefix("weibo")
	return append(templateKeys, prefix.Key(keys.Message.CommitMarker(), 7), prefix.Key(keys.Comment.CommitMarker(), 7))
}

// listPrefixMethodKeys calls each method of keys.Prefix that builds a key of its own.
func listPrefixMethodKeys(t *testing.T) (methodKeys []string) {
	samples := map[reflect.Type]any{
		reflect.TypeFor[string](): "name", reflect.TypeFor[int](): 7, reflect.TypeFor[int64](): int64(7), reflect.TypeFor[keys.Template](): keys.Message,
	}
	prefix := reflect.ValueOf(keys.Prefix("weibo"))
	for i := range prefix.NumMethod() {
		name, method := prefix.Type().Method(i).Name, prefix.Method(i)
		if slices.Contains([]string{"Key", "Keys", "Parse", "Pattern"}, name) {
			continue
		}
		arguments := make([]reflect.Value, method.Type().NumIn())
		for j := range arguments {
			require.Contains(t, samples, method.Type().In(j), "no sample for parameter %d of Prefix.%s", j, name)
			arguments[j] = reflect.ValueOf(samples[method.Type().In(j)])
		}
		methodKeys = append(methodKeys, method.Call(arguments)[0].String())
	}
	require.Contains(t, methodKeys, "weibo::{accounts}::names")
	return methodKeys
}

func TestDocs_GoSnippetsCompile(t *testing.T) {
	t.Parallel()
	sources := map[string]string{}
	var packages []string
	for _, page := range listDocPages(t) {
		text := readTextFile(t, page)
		for _, match := range codeBlockPattern.FindAllStringSubmatchIndex(text, -1) {
			language, snippet := text[match[2]:match[3]], text[match[4]:match[5]]
			if language != "go" {
				continue
			}
			// The directive makes the compiler report positions in the page.
			source := fmt.Sprintf("//line %s:%d\n%s", page, strings.Count(text[:match[4]], "\n")+1, snippet)
			directory := fmt.Sprintf("./docs/snippet%d", len(packages))
			sources[directory+"/snippet.go"] = completeSnippet(t, source)
			packages = append(packages, directory)
		}
	}
	require.NotEmpty(t, packages)
	// With several packages, go build neither links nor writes a file.
	runGoWithSources(t, sources, "build", append(packages, ".")...)
}

// completeSnippet returns a whole file unchanged, and adds a package clause and imports to a list of declarations.
func completeSnippet(t *testing.T, source string) string {
	_, err := parser.ParseFile(token.NewFileSet(), "", source, parser.PackageClauseOnly)
	if err == nil {
		return source
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", "package snippet\n"+source, 0)
	require.NoError(t, err, "a snippet must be a file or a list of declarations")

	const module = "github.com/weibo/weibo"
	usedNames := map[string]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			usedNames[fmt.Sprint(selector.X)] = true
		}
		return true
	})
	header := "package snippet\n"
	for _, importPath := range []string{
		"context", "database/sql", "errors", "fmt", "log", "log/slog", "time",
		module, module + "/account", module + "/events", module + "/feed",
	} {
		if usedNames[path.Base(importPath)] {
			header += fmt.Sprintf("import %q\n", importPath)
		}
	}
	return header + source
}

func TestDocs_RelativeLinksResolve(t *testing.T) {
	t.Parallel()
	linkCount := 0
	for _, page := range listDocPages(t) {
		for _, match := range linkPattern.FindAllStringSubmatch(readProse(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			linkCount++
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", page, match[1]) && hasAnchor {
				assert.Contains(t, listAnchors(t, target), anchor, "%s links to %s", page, match[1])
			}
		}
	}
	require.Positive(t, linkCount)
}

// listAnchors returns the fragment that GitHub gives to each heading of page.
func listAnchors(t *testing.T, page string) (anchors []string) {
	for _, match := range headingPattern.FindAllStringSubmatch(readProse(t, page), -1) {
		heading := punctuationPattern.ReplaceAllString(strings.ToLower(match[1]), "")
		anchors = append(anchors, strings.ReplaceAll(heading, " ", "-"))
	}
	return anchors
}

func listDocPages(t *testing.T) []string {
	pages, err := filepath.Glob("docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	return append(pages, "README.md", "CHANGELOG.md")
}

// readProse returns page without its code blocks.
func readProse(t *testing.T, page string) string {
	return codeBlockPattern.ReplaceAllString(readTextFile(t, page), "")
}

func readTextFile(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// runGoWithSources runs a go subcommand as if the module also had sources, which maps file names
// to contents, and returns its standard output. It writes nothing into the module.
func runGoWithSources(t *testing.T, sources map[string]string, subcommand string, packages ...string) string {
	directory := t.TempDir()
	replacements := map[string]string{}
	for i, name := range slices.Sorted(maps.Keys(sources)) {
		replacements[name] = filepath.Join(directory, fmt.Sprintf("%d.go", i))
		require.NoError(t, os.WriteFile(replacements[name], []byte(sources[name]), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replacements})
	require.NoError(t, err)
	overlayFile := filepath.Join(directory, "overlay.json")
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))

	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "go", append([]string{subcommand, "-overlay", overlayFile}, packages...)...)
	command.Stderr = &stderr
	output, err := command.Output()
	require.NoError(t, err, "go %s:\n%s", subcommand, &stderr)
	return string(output)
}
