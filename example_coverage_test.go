package weibo_test

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGodoc_EveryExportedFunctionHasExample(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{".", "feed", "account", "events"} {
		pkg := readGodoc(t, dir)
		require.NotEmpty(t, pkg.Examples, dir)
		assert.IsType(t, &ast.File{}, pkg.Examples[0].Code, "the first example of %s must be a whole program", pkg.Name)

		funcs, examples := pkg.Funcs, pkg.Examples
		for _, docType := range pkg.Types {
			funcs, examples = slices.Concat(funcs, docType.Funcs, docType.Methods), append(examples, docType.Examples...)
		}
		require.NotEmpty(t, funcs, dir)
		for _, f := range funcs {
			assert.NotEmpty(t, f.Examples, "%s: %s %s has no example", pkg.Name, f.Recv, f.Name)
			examples = append(examples, f.Examples...)
		}
		for _, e := range examples {
			assert.NotEmpty(t, e.Output, "%s: Example%s checks no output", pkg.Name, e.Name)
		}
	}
}

func readGodoc(t *testing.T, dir string) *doc.Package {
	names, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	fileSet, files := token.NewFileSet(), make([]*ast.File, len(names))
	for i, name := range names {
		files[i], err = parser.ParseFile(fileSet, name, nil, parser.ParseComments)
		require.NoError(t, err)
	}
	pkg, err := doc.NewFromFiles(fileSet, files, dir)
	require.NoError(t, err)
	return pkg
}
