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
const tribunalMostLookUps = 200000

const tribunalMostRecorded = 400
const tribunalCounters = 1 << 14
const tribunalMostFrames = 128

type tribunalHitKey struct {
	number int
	// The replayed call's number, if there is one.
	call string
	// The last frames of the stack, which tell one test from another.
	outermost [3]uintptr
}

var tribunalCounts [tribunalCounters]int64
var tribunalLock tribunalSync.Mutex
var tribunalWritten = map[tribunalHitKey]bool{}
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
	// Reaching a probe again must not allocate, since some tests count allocations.
	key := tribunalHitKey{number: number}
	key.call, _ = tribunalReplayedCall.Load().(string)
	isUnknown := key.call == "" && (number >= tribunalCounters || tribunalAtomic.AddInt64(&tribunalCounts[number], 1) > tribunalMostLookUps)
	if key.call == "" && !isUnknown {
		var callers [tribunalMostFrames]uintptr
		if count := tribunalRuntime.Callers(0, callers[:]); count >= len(key.outermost) {
			copy(key.outermost[:], callers[count-len(key.outermost):count])
		}
	}
	tribunalLock.Lock()
	defer tribunalLock.Unlock()
	if !tribunalWritten[key] {
		tribunalWritten[key] = true
		test := "\t" + key.call
		if key.call == "" && !isUnknown {
			test = tribunalRunningTest()
		}
		tribunalAppend("hits", tribunalFmt.Sprintf("%d\t%s\n", number, test))
	}
	return false
}

// tribunalRecord notes a call of a plain function.
func tribunalRecord(function int, arguments ...interface{}) {
	if tribunalAtomic.AddInt64(&tribunalCounts[function%tribunalCounters], 1) > tribunalMostRecorded {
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
	var callers [tribunalMostFrames]uintptr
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
