package command

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	luaast "github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// allowedGlobals exist on every supported server and on miniredis.
var allowedGlobals = strings.Fields("redis cjson math string table assert error ipairs next pairs pcall select tonumber tostring type unpack")

// A luaLinter checks the Lua files of a module, and the Go code that calls them.
type luaLinter struct {
	module        fs.FS
	includes      fstest.MapFS      // of all packages
	functionPaths map[string]string // the include that declares each function
	problems      []error
}

// lintModule returns every problem in the packages that have a lua directory.
func lintModule(module fs.FS) error {
	linter := &luaLinter{module: module, includes: fstest.MapFS{}, functionPaths: map[string]string{}}
	var directories []string
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "lua" {
			directories = append(directories, path.Dir(name))
		}
		return err
	})
	for _, directory := range directories {
		linter.forEachFile(directory+"/lua/include/*.lua", linter.registerInclude)
	}
	for _, directory := range directories {
		linter.lintPackage(directory)
	}
	return errors.Join(append(linter.problems, err)...)
}

// forEachFile records the error of check, under the file's path, for each file that matches pattern.
func (l *luaLinter) forEachFile(pattern string, check func(filePath string, text []byte) error) {
	filePaths, err := fs.Glob(l.module, pattern)
	l.problems = append(l.problems, err)
	for _, filePath := range filePaths {
		text, err := fs.ReadFile(l.module, filePath)
		if err == nil {
			err = check(filePath, text)
		}
		if err != nil {
			l.problems = append(l.problems, fmt.Errorf("%s: %w", filePath, err))
		}
	}
}

func getLuaName(filePath string) string { return strings.TrimSuffix(path.Base(filePath), ".lua") }

// registerInclude checks that an include only declares functions, under unique names.
func (l *luaLinter) registerInclude(filePath string, text []byte) error {
	includePath := "lua/include/" + path.Base(filePath)
	if l.includes[includePath] != nil {
		return errors.New("another package has an include of this name")
	}
	l.includes[includePath] = &fstest.MapFile{Data: text}
	statements, err := parse.Parse(strings.NewReader(string(text)), filePath)
	if err != nil {
		return err
	}
	for i, statement := range statements {
		if _, isBlock := statement.(*luaast.DoBlockStmt); isBlock {
			continue
		}
		if !isFunctionDeclaration(statements[i:]) {
			return fmt.Errorf("line %d: an include may only declare local functions", statement.Line())
		}
		for _, name := range statement.(*luaast.LocalAssignStmt).Names {
			if otherPath := l.functionPaths[name]; otherPath != "" {
				return fmt.Errorf("%s also declares %s", otherPath, name)
			}
			l.functionPaths[name] = filePath
		}
	}
	return nil
}

// isFunctionDeclaration accepts "local function f" and "local f do ... end" at the start of statements.
func isFunctionDeclaration(statements []luaast.Stmt) bool {
	local, isLocal := statements[0].(*luaast.LocalAssignStmt)
	if isLocal && len(local.Exprs) == 1 {
		return reflect.TypeOf(local.Exprs[0]) == reflect.TypeFor[*luaast.FunctionExpr]()
	}
	return isLocal && len(local.Exprs) == 0 && len(statements) > 1 && reflect.TypeOf(statements[1]) == reflect.TypeFor[*luaast.DoBlockStmt]()
}

func (l *luaLinter) lintPackage(directory string) {
	files, err := fs.Sub(l.module, directory)
	l.problems = append(l.problems, err)
	set := NewScriptSet(files, NewScriptSet(l.includes))
	l.forEachFile(directory+"/lua/include/*.lua", func(filePath string, _ []byte) error {
		include, err := set.loadInclude(getLuaName(filePath), nil)
		if err != nil {
			return err
		}
		return lintGlobals(include)
	})
	scripts := map[string]*Script{}
	l.forEachFile(directory+"/lua/*.lua", func(filePath string, _ []byte) error {
		script, err := set.loadScript(getLuaName(filePath))
		if err != nil {
			return err
		}
		scripts[script.name] = script
		_, compileErr := listGlobals(script.sequence.getScript().source.(string))
		return errors.Join(lintGlobals(script.file), compileErr)
	})

	scriptsByVariable := map[string]*Script{}
	l.forEachGoFile(directory, func(file *ast.File) error {
		for variable, name := range findLoadedScripts(file) {
			scriptsByVariable[variable] = scripts[name]
		}
		return nil
	})
	l.forEachGoFile(directory, func(file *ast.File) error { return lintCalls(file, scriptsByVariable) })
}

func (l *luaLinter) forEachGoFile(directory string, check func(*ast.File) error) {
	l.forEachFile(directory+"/*.go", func(filePath string, text []byte) error {
		file, err := parser.ParseFile(token.NewFileSet(), filePath, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		return check(file)
	})
}

// lintGlobals compiles file without binding its keys and arguments, so that they appear as globals.
func lintGlobals(file *luaFile) error {
	globals, err := listGlobals(concatIncludes(file) + file.body)
	if err != nil {
		return err
	}
	var problems []error
	declaredNames := slices.Concat(file.keyNames, file.argNames)
	for i, name := range declaredNames {
		if slices.Index(declaredNames, name) < i || slices.Contains(allowedGlobals, name) {
			problems = append(problems, fmt.Errorf("%s is already defined", name))
		} else if !globals[name] {
			problems = append(problems, fmt.Errorf("%s is declared and not used", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(globals)) {
		if !slices.Contains(declaredNames, name) && !slices.Contains(allowedGlobals, name) {
			problems = append(problems, fmt.Errorf("undeclared global %s", name))
		}
	}
	return errors.Join(problems...)
}

// listGlobals compiles source, and returns the globals that it reads or writes.
func listGlobals(source string) (map[string]bool, error) {
	statements, err := parse.Parse(strings.NewReader(source), "script")
	if err != nil {
		return nil, err
	}
	chunk, err := lua.Compile(statements, "script")
	if err != nil {
		return nil, err
	}
	const opcodeShift, constantMask = 26, 1<<18 - 1 // gopher-lua's instruction format
	globals := map[string]bool{}
	for functions := []*lua.FunctionProto{chunk}; len(functions) > 0; {
		function := functions[0]
		functions = append(functions[1:], function.FunctionPrototypes...)
		for _, instruction := range function.Code {
			if opcode := int(instruction >> opcodeShift); opcode == lua.OP_GETGLOBAL || opcode == lua.OP_SETGLOBAL {
				globals[function.Constants[instruction&constantMask].String()] = true
			}
		}
	}
	return globals, nil
}

// matchMethodCall returns node and its receiver if node is a call of method.
func matchMethodCall(node ast.Node, method string) (*ast.CallExpr, ast.Expr) {
	call, isCall := node.(*ast.CallExpr)
	if !isCall {
		return nil, nil
	}
	selector, isSelector := call.Fun.(*ast.SelectorExpr)
	if !isSelector || selector.Sel.Name != method {
		return nil, nil
	}
	return call, selector.X
}

// findLoadedScripts maps each package-level variable initialized by MustLoad to its script's name.
func findLoadedScripts(file *ast.File) map[string]string {
	names := map[string]string{}
	ast.Inspect(file, func(node ast.Node) bool {
		if spec, isSpec := node.(*ast.ValueSpec); isSpec {
			for i, value := range spec.Values {
				call, _ := matchMethodCall(value, "MustLoad")
				if call == nil {
					continue
				}
				if literal, isLiteral := call.Args[0].(*ast.BasicLit); isLiteral {
					names[spec.Names[i].Name], _ = strconv.Unquote(literal.Value)
				}
			}
		}
		_, isFunction := node.(*ast.FuncDecl)
		return !isFunction
	})
	return names
}

func lintCalls(file *ast.File, scriptsByVariable map[string]*Script) error {
	var problems []error
	for node := range ast.Preorder(file) {
		call, receiver := matchMethodCall(node, "Call")
		variable, isVariable := receiver.(*ast.Ident)
		if isVariable && scriptsByVariable[variable.Name] != nil && !call.Ellipsis.IsValid() {
			problems = append(problems, scriptsByVariable[variable.Name].Call(make([]string, len(call.Args))...).Validate())
		}
	}
	return errors.Join(problems...)
}

func TestLuaFiles_PassLint(t *testing.T) {
	module := os.DirFS("../../..")
	_, err := fs.Stat(module, "go.mod")
	require.NoError(t, err)
	assert.NoError(t, lintModule(module))
}

func TestLuaFiles_LintRejectsEachProblem(t *testing.T) {
	const scriptPath, includePath, goPath = "a/lua/put.lua", "b/lua/include/store.lua", "a/calls.go"
	validFiles := map[string]string{
		scriptPath:               newScriptText("key", "value", "--@include store\nreturn store(key, value)"),
		includePath:              "-- Stores.\n--@include memo\nlocal function store(k, v) return redis.call('SET', k, v .. memo()) end",
		"b/lua/include/memo.lua": "-- Caches.\nlocal memo\ndo\nlocal cached\nfunction memo() cached = cached or 1 return cached end\nend",
		"a/scripts.go":           `package a; var putScript = scripts.MustLoad("put")`,
		goPath:                   `package a; func f(all []string) { putScript.Call("k", "v"); putScript.Call(all...); other.Call() }`,
	}
	require.NoError(t, lintModule(newTestFS(validFiles)))

	for _, test := range []struct{ path, text, expected string }{
		{scriptPath, "return 1", "must have a description"},
		{scriptPath, "-- Text.\n--@keys key\nreturn key", "must have @keys and @returns"},
		{scriptPath, newScriptText("key", "value", "return key +"), "syntax error"},
		{scriptPath, newScriptText("key", "value", "return store(key, value)"), "undeclared global store"},
		{scriptPath, newScriptText("key", "value", "total = key .. value"), "undeclared global total"},
		{scriptPath, newScriptText("key", "value", "return function() return key, value, typo end"), "undeclared global typo"},
		{scriptPath, newScriptText("key", "value", "return {key, value, KEYS[2]}"), "undeclared global KEYS"},
		{scriptPath, newScriptText("key", "value", "return {key, value, ARGV[2]}"), "undeclared global ARGV"},
		{scriptPath, newScriptText("key", "value", "return key -- value"), "value is declared and not used"},
		{scriptPath, newScriptText("key", "value", "local key = 1 return key .. value"), "key is declared and not used"},
		{scriptPath, newScriptText("key", "key", "return key"), "key is already defined"},
		{scriptPath, newScriptText("key", "type", "return {key, type}"), "type is already defined"},
		{includePath, "local function store() end", "must have a description"},
		{includePath, "-- Text.\nlocal function store() return key end", "store.lua: undeclared global key"},
		{includePath, "-- Text.\nlocal shared = 1\nlocal function store() end", "line 2: an include may only declare local functions"},
		{includePath, "-- Text.\nlocal shared\nlocal function store() end", "line 2: an include may only declare local functions"},
		{includePath, "-- Text.\nredis.call('PING')", "line 2: an include may only declare local functions"},
		{"c/lua/include/other.lua", "-- Text.\nlocal function store() end", "also declares store"},
		{"c/lua/include/store.lua", "-- Text.\nlocal function other() end", "another package has an include of this name"},
		{goPath, `package a; func f() { putScript.Call("k") }`, "a/calls.go: script put: expected 2 keys and arguments, got 1"},
	} {
		files := maps.Clone(validFiles)
		files[test.path] = test.text
		assert.ErrorContains(t, lintModule(newTestFS(files)), test.expected, test.text)
	}
}
