//go:build !linux

package proc

import "syscall"

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Without /proc, process groups and the watchdog are all there is to go by.

func tagged(string) []int { return nil }

func taggedIn(string, string, int) []int { return nil }

func onlyZombies(int) bool { return false }
