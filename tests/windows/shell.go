// The sh.exe through which Git runs hooks under Wine. Git for Windows brings MSYS2's bash, which cannot open a pipe
// there, so this is the interpreter of mvdan.cc/sh. Copies named bash.exe and env.exe serve those first lines.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The words that start the script at path, or none if it is no script.
func interpreter(path string) []string {
	if strings.HasSuffix(path, ".exe") {
		return nil
	}
	content, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(content), "\n")
	if !strings.HasPrefix(line, "#!") {
		return nil
	}
	words := strings.Fields(line[2:])
	if strings.HasPrefix(words[0], "/") {
		words[0] = filepath.Base(words[0])
	}
	return words
}

// Rewords the two things that the library's built-in commands cannot do on Windows.
func reword(_ context.Context, words []string) ([]string, error) {
	if len(words) == 3 && words[0] == "cd" && words[1] == "-P" {
		return []string{"cd", words[2]}, nil
	}
	if len(words) == 4 && words[0] == "[" && words[1] == "-x" && interpreter(words[2]) != nil {
		return []string{"true"}, nil
	}
	return words, nil
}

func execute(ctx context.Context, words []string) error {
	shell := interp.HandlerCtx(ctx)
	if utility, found := utilities[words[0]]; found {
		flags, operands := split(words[1:])
		if !utility(call{shell, flags, operands}) {
			return interp.NewExitStatus(1)
		}
		return nil
	}
	if strings.ContainsAny(words[0], `/\`) {
		words = append(interpreter(call{HandlerContext: shell}.path(words[0])), words...)
	}
	return interp.DefaultExecHandler(0)(ctx, words)
}

func run(words []string) error {
	options, text, name := []string{}, "", "sh"
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "env" {
		words = append([]string{"-c", `"$@"`, "env"}, words...)
	}
	if words[0] == "-e" {
		options, words = words[:1:1], words[1:]
	}
	if words[0] == "-c" {
		if text, words = words[1], words[2:]; len(words) > 0 {
			name, words = words[0], words[1:]
		}
	} else {
		content, err := os.ReadFile(words[0])
		if err != nil {
			return err
		}
		text, name, words = string(content), words[0], words[1:]
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(text), name)
	if err != nil {
		return err
	}
	runner, err := interp.New(
		interp.StdIO(os.Stdin, os.Stdout, os.Stderr),
		interp.Params(append(append(options, "--"), words...)...),
		interp.CallHandler(reword),
		interp.ExecHandler(execute),
		interp.OpenHandler(open),
	)
	if err != nil {
		return err
	}
	return runner.Run(context.Background(), script)
}

func main() {
	err := run(os.Args[1:])
	if status, exited := interp.IsExitStatus(err); exited {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sh:", err)
		os.Exit(2)
	}
}
