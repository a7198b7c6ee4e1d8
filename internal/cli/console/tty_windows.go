package console

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const defaultEditor = "notepad"

// mute has nothing to do: a Windows console echoes only while it is read.
func mute(*os.File) (restore func()) { return func() {} }

func discardInput(f *os.File) { _ = windows.FlushConsoleInputBuffer(windows.Handle(f.Fd())) }

func readable(f *os.File, within time.Duration) bool {
	event, err := windows.WaitForSingleObject(windows.Handle(f.Fd()), uint32(within.Milliseconds()))
	return err != nil || event == windows.WAIT_OBJECT_0
}
