// What the probes and mutants in a changed package call. It notes which test reaches each of them.
// Its imports have names of their own, since the package may declare any other.

package probes

import (
	tribunalFmt "fmt"
	tribunalIoutil "io/ioutil"
	tribunalOs "os"
	tribunalRuntime "runtime"
	tribunalStrconv "strconv"
	tribunalStrings "strings"
	tribunalSync "sync"
	tribunalAtomic "sync/atomic"
)

const tribunalFolder = "PROBES_FOLDER"

// Finding the test is slow, so a probe that is reached more often than this reports an unknown test and stops.
const tribunalMostLookUps = 20000

const tribunalMostRecorded = 400
const tribunalCounters = 1 << 14

var tribunalCounts [tribunalCounters]int32
var tribunalWritten tribunalSync.Map
var tribunalReplayedCall tribunalAtomic.Value
var tribunalMutants = tribunalReadMutants()

func tribunalReadMutants() map[int]bool {
	mutants := map[int]bool{}
	text, _ := tribunalIoutil.ReadFile(tribunalFolder + "/mutants")
	for _, word := range tribunalStrings.Fields(string(text)) {
		number, _ := tribunalStrconv.Atoi(word)
		mutants[number] = true
	}
	return mutants
}

// tribunalHit returns whether the mutant of that number is switched on.
func tribunalHit(number int) bool {
	if len(tribunalMutants) > 0 {
		return tribunalMutants[number]
	}
	test := "\t"
	if call, isReplay := tribunalReplayedCall.Load().(string); isReplay {
		test += call
	} else if number < tribunalCounters {
		if tribunalAtomic.LoadInt32(&tribunalCounts[number]) > tribunalMostLookUps {
			return false
		}
		if tribunalAtomic.AddInt32(&tribunalCounts[number], 1) <= tribunalMostLookUps {
			test = tribunalRunningTest()
		}
	}
	if _, isKnown := tribunalWritten.LoadOrStore([2]interface{}{number, test}, true); !isKnown {
		tribunalAppend("hits", tribunalFmt.Sprintf("%d\t%s\n", number, test))
	}
	return false
}

// tribunalRecord notes a call of a plain function.
func tribunalRecord(function int, arguments ...interface{}) {
	if tribunalAtomic.AddInt32(&tribunalCounts[function%tribunalCounters], 1) > tribunalMostRecorded {
		return
	}
	line := tribunalStrconv.Itoa(function)
	for _, argument := range arguments {
		line += tribunalFmt.Sprintf("\t%x", tribunalFmt.Sprint(argument))
	}
	tribunalAppend("recorded", line+"\n")
}

func tribunalAppend(name string, line string) {
	path := tribunalFmt.Sprintf("%s/%s-%d", tribunalFolder, name, tribunalOs.Getpid())
	if file, err := tribunalOs.OpenFile(path, tribunalOs.O_WRONLY|tribunalOs.O_APPEND|tribunalOs.O_CREATE, 0600); err == nil {
		file.WriteString(line)
		file.Close()
	}
}

// tribunalRunningTest returns the file and the name of the outermost test function on the stack.
func tribunalRunningTest() string {
	var callers [64]uintptr
	frames := tribunalRuntime.CallersFrames(callers[:tribunalRuntime.Callers(3, callers[:])])
	test := "\t"
	for hasMore := true; hasMore; {
		var frame tribunalRuntime.Frame
		frame, hasMore = frames.Next()
		parts := tribunalStrings.Split(frame.Function[tribunalStrings.LastIndex(frame.Function, "/")+1:], ".")
		if tribunalStrings.HasSuffix(frame.File, "_test.go") && len(parts) > 1 && parts[1] != "TestMain" {
			for _, prefix := range []string{"Test", "Example", "Fuzz"} {
				if tribunalStrings.HasPrefix(parts[1], prefix) {
					test = frame.File + "\t" + parts[1]
				}
			}
		}
	}
	return test
}
