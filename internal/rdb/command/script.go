package command

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// A Script is a Lua script over keys of one hash slot. [ScriptSet.MustLoad] creates one.
type Script struct {
	name               string
	keyCount, argCount int
	source, hash       any // strings, converted once instead of at every Send

	file       *luaFile // nil in a script that Join built
	oomVariant *Script  // see Command.AllowOOM
	sequence   *sequence
}

// A sequence is a node in the trie that caches joined scripts.
type sequence struct {
	steps      []*luaFile
	getScript  func() *Script
	successors sync.Map // from the next step's *luaFile to the longer *sequence
}

// Call returns a command that runs s. It takes the declared keys, followed by the
// declared arguments. With any other count, executing the command returns an error.
func (s *Script) Call(keysAndArgs ...string) Command {
	call := newFromList("EVALSHA", keysAndArgs)
	call.script = s
	return call
}

// Join returns one atomic script call that runs steps in order, until one returns a
// string. Its reply lists the replies of the steps that ran. A step is the call of a
// loaded script, or a command on one key.
func Join(steps []Command) (Command, error) {
	if err := ValidateSteps(steps); err != nil {
		return Command{}, err
	}
	joined := steps[0].toScriptCall().script.sequence
	for _, step := range steps[1:] {
		joined = joined.getSuccessor(step.toScriptCall().script.file)
	}
	script := joined.getScript()
	keysAndArgs := make([]string, 0, script.keyCount+script.argCount)
	for i, file := range joined.steps {
		keysAndArgs = append(keysAndArgs, steps[i].key)
		keysAndArgs = append(keysAndArgs, steps[i].args[:len(file.keyNames)-1]...)
	}
	for i, file := range joined.steps {
		keysAndArgs = append(keysAndArgs, steps[i].args[len(file.keyNames)-1:]...)
	}
	return script.Call(keysAndArgs...), nil
}

// ValidateSteps returns an error unless steps is one or more valid steps for [Join].
func ValidateSteps(steps []Command) error {
	if len(steps) == 0 {
		return errors.New("expected at least 1 step, got 0")
	}
	for i, step := range steps {
		if step.omitsKey || step.script != nil && step.script.file == nil {
			return fmt.Errorf("step %d: expected a command on a key or a call of a loaded script, got %s", i, step)
		}
		if err := step.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func newSequence(steps ...*luaFile) *sequence {
	return &sequence{steps: steps, getScript: sync.OnceValue(func() *Script { return compileSteps(steps) })}
}

func (s *sequence) getSuccessor(step *luaFile) *sequence {
	successor, isCached := s.successors.Load(step)
	if !isCached {
		successor, _ = s.successors.LoadOrStore(step, newSequence(append(slices.Clone(s.steps), step)...))
	}
	return successor.(*sequence)
}

// A signature is the name of a Redis command and its number of arguments after the key.
type signature struct {
	name     string
	argCount int
}

var commandScripts sync.Map // from a signature to the *Script that runs only that command

// toScriptCall returns c if it calls a script, or else the call of one that runs c, which must have one key.
func (c Command) toScriptCall() Command {
	if c.script != nil {
		return c
	}
	script, isCached := commandScripts.Load(signature{c.name, len(c.args)})
	if !isCached {
		names := []string{"key"}
		for i := range c.args {
			names = append(names, fmt.Sprint("arg", i))
		}
		body := fmt.Sprintf("return redis.call(%q, %s)", c.name, strings.Join(names, ", "))
		file := &luaFile{name: c.name, keyNames: names[:1], argNames: names[1:], body: body}
		script, _ = commandScripts.LoadOrStore(signature{c.name, len(c.args)}, compileWithOOMVariant(file))
	}
	c.name, c.script = "EVALSHA", script.(*Script)
	return c
}

func compileWithOOMVariant(file *luaFile) *Script {
	oomFile := *file
	oomFile.body = "redis.call('PERSIST', " + file.keyNames[0] + ")\n" + file.body
	script := compileFile(file)
	script.oomVariant = compileFile(&oomFile)
	return script
}

// compileFile returns the script that runs file alone.
func compileFile(file *luaFile) *Script {
	script := &Script{name: file.name, file: file, sequence: newSequence(file)}
	bindings := script.bindNames(file)
	script.setSource(concatIncludes(file) + bindings + file.body)
	return script
}

// stepTemplate runs step [1], whose source is [2]. [3] lists the replies up to its own.
// A nil would truncate that list, whereas Redis converts false to the nil reply.
const stepTemplate = `local reply%[1]d = (function()
%[2]s
end)() or false
reply_type = type(reply%[1]d)
if reply_type == 'string' then return {%[3]s} end
if reply_type == 'table' and reply%[1]d.err then return reply%[1]d end
`

// compileSteps returns the script that runs steps as [Join] describes.
func compileSteps(steps []*luaFile) *Script {
	script := new(Script)
	source := concatIncludes(steps...) + "local reply_type\n"
	var stepNames []string
	var replyList string
	for i, step := range steps {
		stepNames = append(stepNames, step.name)
		replyList += fmt.Sprintf("reply%d,", i)
		source += fmt.Sprintf(stepTemplate, i, script.bindNames(step)+step.body, replyList)
	}
	script.name = strings.Join(stepNames, "+")
	script.setSource(source + "return {" + replyList + "}")
	return script
}

// bindNames adds the keys and arguments of file to those of s, and returns the Lua
// statements that bind their names.
func (s *Script) bindNames(file *luaFile) string {
	var bindings strings.Builder
	for _, name := range file.keyNames {
		s.keyCount++
		fmt.Fprintf(&bindings, "local %s = KEYS[%d]\n", name, s.keyCount)
	}
	for _, name := range file.argNames {
		s.argCount++
		fmt.Fprintf(&bindings, "local %s = ARGV[%d]\n", name, s.argCount)
	}
	return bindings.String()
}

func (s *Script) setSource(source string) {
	digest := sha1.Sum([]byte(source))
	s.source = source
	s.hash = hex.EncodeToString(digest[:])
}

// concatIncludes returns the transitive includes of files, each once and after its dependencies.
func concatIncludes(files ...*luaFile) string {
	var source strings.Builder
	isEmitted := map[string]bool{}
	for _, file := range files {
		for _, body := range file.includeBodies {
			if !isEmitted[body] {
				isEmitted[body] = true
				source.WriteString(body + "\n")
			}
		}
	}
	return source.String()
}
