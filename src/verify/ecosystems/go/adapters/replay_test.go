// Replays a batch of calls of the package's plain functions.

package probes

import (
	tribunalHex "encoding/hex"
	tribunalFmt "fmt"
	tribunalIoutil "io/ioutil"
	tribunalReflect "reflect"
	tribunalStrconv "strconv"
	tribunalStrings "strings"
	tribunalTesting "testing"
	tribunalTime "time"
)

// A call that hangs cannot be stopped, and goes on taking a processor.
const tribunalMostHangs = 3

var tribunalFunctions = map[string]interface{}{}

func TestTribunalReplay(*tribunalTesting.T) {
	batch, _ := tribunalIoutil.ReadFile(tribunalFolder + "/batch.txt")
	lines := tribunalStrings.Split(tribunalStrings.TrimSuffix(string(batch), "\n"), "\n")
	var callLimit, batchLimit tribunalTime.Duration
	tribunalFmt.Sscan(lines[0], &callLimit, &batchLimit)
	started, hangs := tribunalTime.Now(), 0
	for _, line := range lines[1:] {
		fields := tribunalStrings.Split(line, "\t")
		function, isHere := tribunalFunctions[fields[1]]
		if !isHere || tribunalTime.Since(started) > batchLimit*tribunalTime.Millisecond || hangs == tribunalMostHangs {
			continue
		}
		tribunalReplayedCall.Store(fields[0])
		done := make(chan [3]string, 1)
		go func() { done <- tribunalCall(tribunalReflect.ValueOf(function), fields[2:]) }()
		outcome := [3]string{"hangs", "hang", "does not return"}
		select {
		case outcome = <-done:
		case <-tribunalTime.After(callLimit * tribunalTime.Millisecond):
			hangs++
		}
		tribunalAppend("outcomes", tribunalFmt.Sprintf("%s\t%s\t%x\t%x\n", fields[0], outcome[0], outcome[1], outcome[2]))
	}
}

// tribunalCall returns how the call ended, and its result's type and text.
func tribunalCall(function tribunalReflect.Value, fields []string) (outcome [3]string) {
	defer func() {
		if recover() != nil {
			outcome = [3]string{"raises", "panic", "panics"}
		}
	}()
	var arguments []tribunalReflect.Value
	for index, field := range fields {
		text, _ := tribunalHex.DecodeString(field)
		argument := tribunalReflect.New(function.Type().In(index))
		if argument.Elem().Kind() == tribunalReflect.String {
			argument.Elem().SetString(string(text))
		} else if _, err := tribunalFmt.Sscan(string(text), argument.Interface()); err != nil {
			return [3]string{"unusable", "", ""}
		}
		arguments = append(arguments, argument.Elem())
	}
	var texts []string
	results := function.Call(arguments)
	for _, result := range results {
		if result.Type().String() != "error" {
			texts = append(texts, tribunalShow(result, 0))
		} else if !result.IsNil() {
			return [3]string{"raises", "error", "error: " + result.Interface().(error).Error()}
		}
	}
	if len(texts) == 0 {
		texts = []string{"nil"}
	}
	return [3]string{"returns", results[0].Type().String(), tribunalStrings.Join(texts, ", ")}
}

// tribunalShow leaves out a struct's private fields, which may change with no caller the wiser.
func tribunalShow(value tribunalReflect.Value, depth int) string {
	if depth > 5 {
		return "..."
	}
	kind := value.Kind()
	if (kind == tribunalReflect.Ptr || kind == tribunalReflect.Interface) && value.IsNil() {
		return "nil"
	}
	if stringer, hasText := value.Interface().(tribunalFmt.Stringer); hasText {
		return stringer.String()
	}
	switch kind {
	case tribunalReflect.String:
		return tribunalStrconv.Quote(value.String())
	case tribunalReflect.Slice, tribunalReflect.Array:
		var items []string
		for index := 0; index < value.Len() && index < 50; index++ {
			items = append(items, tribunalShow(value.Index(index), depth+1))
		}
		return "[" + tribunalStrings.Join(items, ", ") + "]"
	case tribunalReflect.Ptr, tribunalReflect.Interface:
		return tribunalShow(value.Elem(), depth+1)
	case tribunalReflect.Struct:
		var fields []string
		for index := 0; index < value.NumField(); index++ {
			if field := value.Type().Field(index); field.PkgPath == "" {
				fields = append(fields, field.Name+": "+tribunalShow(value.Field(index), depth+1))
			}
		}
		return "{" + tribunalStrings.Join(fields, ", ") + "}"
	case tribunalReflect.Func, tribunalReflect.Chan, tribunalReflect.Map:
		return "a " + value.Type().String()
	}
	return tribunalFmt.Sprint(value.Interface())
}
