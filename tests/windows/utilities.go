// Stand-ins for the programs that the guard's scripts and the tests' hooks call, with only the options that they use.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

type call struct {
	interp.HandlerContext
	flags    string
	operands []string
}

func split(words []string) (flags string, operands []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		flags, words = flags+words[0], words[1:]
	}
	return flags, words
}

func (c call) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(c.Dir, name)
}

// The text of the first of files, or else of standard input.
func (c call) read(files []string) (string, bool) {
	if len(files) == 0 {
		content, err := io.ReadAll(c.Stdin)
		return string(content), err == nil
	}
	content, err := os.ReadFile(c.path(files[0]))
	return string(content), err == nil
}

func (c call) say(value any) bool {
	_, err := fmt.Fprintln(c.Stdout, value)
	return err == nil
}

func open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	if path == "/dev/null" {
		return os.OpenFile(os.DevNull, os.O_RDWR, mode)
	}
	return interp.DefaultOpenHandler()(ctx, path, flag, mode)
}

func grep(c call) (found bool) {
	pattern := regexp.MustCompile(c.operands[0])
	text, _ := c.read(c.operands[1:])
	for _, line := range strings.Split(strings.TrimSuffix(text, "\n"), "\n") {
		if pattern.MatchString(line) {
			found = strings.Contains(c.flags, "q") || c.say(line)
		}
	}
	return found
}

var utilities = map[string]func(call) bool{
	"basename": func(c call) bool { return c.say(filepath.Base(c.operands[0])) },
	"cat": func(c call) bool {
		text, read := c.read(c.operands)
		fmt.Fprint(c.Stdout, text)
		return read
	},
	"dirname": func(c call) bool { return c.say(filepath.ToSlash(filepath.Dir(c.operands[0]))) },
	"grep":    grep,
	"mkdir":   func(c call) bool { return os.Mkdir(c.path(c.operands[0]), 0o777) == nil },
	"seq": func(c call) bool {
		last, err := strconv.Atoi(c.operands[0])
		for number := 1; number <= last; number++ {
			c.say(number)
		}
		return err == nil
	},
	"sleep": func(c call) bool {
		length, err := time.ParseDuration(c.operands[0] + "s")
		time.Sleep(length)
		return err == nil
	},
	"touch": func(c call) bool {
		file, err := os.OpenFile(c.path(c.operands[0]), os.O_CREATE|os.O_WRONLY, 0o666)
		return err == nil && file.Close() == nil
	},
	"wc": func(c call) bool {
		text, read := c.read(c.operands)
		return read && c.say(strings.Count(text, "\n"))
	},
}
