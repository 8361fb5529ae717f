package command

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// A ScriptSet is the Lua files of one package.
type ScriptSet struct {
	files   fs.FS
	imports []*ScriptSet
}

// A luaFile is a parsed script or include.
type luaFile struct {
	name               string
	keyNames, argNames []string
	includeNames       []string
	hasDescription     bool
	hasReturns         bool
	body               string   // without comments
	includeBodies      []string // transitive, in dependency order, possibly repeated
}

// NewScriptSet returns the set of lua/NAME.lua and lua/include/NAME.lua in files.
// An include that files lacks is looked up in imports, transitively.
func NewScriptSet(files fs.FS, imports ...*ScriptSet) *ScriptSet {
	return &ScriptSet{files: files, imports: imports}
}

// MustLoad returns the script lua/NAME.lua. It is meant for package-level
// variables, and panics if the file or an include is missing or has an invalid header.
func (s *ScriptSet) MustLoad(name string) *Script {
	script, err := s.loadScript(name)
	if err != nil {
		panic(fmt.Errorf("load script %s: %w", name, err))
	}
	return script
}

func (s *ScriptSet) loadScript(name string) (*Script, error) {
	file, err := s.loadFile("lua/", name, nil)
	if err != nil {
		return nil, err
	}
	if len(file.keyNames) == 0 || !file.hasReturns {
		return nil, errors.New("the header must have @keys and @returns")
	}
	return compileWithOOMVariant(file), nil
}

// loadFile parses a file and resolves its includes. ancestors names the includes
// that are being resolved, to detect a cycle.
func (s *ScriptSet) loadFile(directory, name string, ancestors []string) (*luaFile, error) {
	text, err := fs.ReadFile(s.files, directory+name+".lua")
	if err != nil {
		return nil, err
	}
	file, err := parseFile(name, string(text))
	if err != nil {
		return nil, err
	}
	for _, includeName := range file.includeNames {
		include, err := s.loadInclude(includeName, ancestors)
		if err != nil {
			return nil, fmt.Errorf("include %s: %w", includeName, err)
		}
		file.includeBodies = slices.Concat(file.includeBodies, include.includeBodies, []string{include.body})
	}
	return file, nil
}

func (s *ScriptSet) loadInclude(name string, ancestors []string) (*luaFile, error) {
	if slices.Contains(ancestors, name) {
		return nil, errors.New("cyclic @include")
	}
	owner := s.findIncludeOwner(name)
	if owner == nil {
		return nil, errors.New("not found in the script set or its imports")
	}
	return owner.loadFile("lua/include/", name, append(slices.Clone(ancestors), name))
}

// findIncludeOwner returns the first set, depth first from s, that has the include, or nil.
func (s *ScriptSet) findIncludeOwner(name string) *ScriptSet {
	if _, err := fs.Stat(s.files, "lua/include/"+name+".lua"); err == nil {
		return s
	}
	for _, imported := range s.imports {
		if owner := imported.findIncludeOwner(name); owner != nil {
			return owner
		}
	}
	return nil
}

// parseFile reads the header, which is the leading comment lines, and strips all comments.
func parseFile(name, text string) (*luaFile, error) {
	file := &luaFile{name: name, body: stripComments(text)}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "--") {
			break
		}
		words := strings.Fields(line)
		switch directive := words[0]; {
		case directive == "--@keys":
			file.keyNames = append(file.keyNames, words[1:]...)
		case directive == "--@args":
			file.argNames = append(file.argNames, words[1:]...)
		case directive == "--@include":
			file.includeNames = append(file.includeNames, words[1:]...)
		case directive == "--@returns":
			file.hasReturns = len(words) > 1
		case strings.HasPrefix(directive, "--@"):
			return nil, fmt.Errorf("unknown directive %s", directive)
		case len(words) > 1:
			file.hasDescription = true
		}
	}
	if !file.hasDescription {
		return nil, errors.New("the header must have a description")
	}
	return file, nil
}

// literalOrCommentPattern also matches string literals, so that "--" inside one is
// not taken for a comment. Group 1 is the literal.
var literalOrCommentPattern = regexp.MustCompile(
	`("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[\[(?s:.*?)\]\])|--\[\[(?s:.*?)\]\]|[ \t]*--(?:\[?[^\[\n].*|\[?(?m:$))`)

func stripComments(text string) string {
	return strings.TrimSpace(literalOrCommentPattern.ReplaceAllString(text, "$1"))
}
