//go:build !linux

package spawner

import "errors"

func serve() error { return errors.New("it works only on Linux") }
