package script

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"math/big"
	"strings"

	"github.com/dop251/goja"
	"github.com/google/uuid"
)

var hashes = map[string]func() hash.Hash{
	"md5":    md5.New,
	"sha1":   sha1.New,
	"sha224": sha256.New224,
	"sha256": sha256.New,
	"sha384": sha512.New384,
	"sha512": sha512.New,
}

// cryptoFunction returns the host function behind a call of crypto, or nil.
func (h *host) cryptoFunction(name string) any {
	switch name {
	case "digest":
		return func(algorithm string, data []byte) goja.ArrayBuffer { return h.sum(h.hashNamed(algorithm)(), data) }
	case "hmac":
		return func(algorithm string, key, data []byte) goja.ArrayBuffer {
			return h.sum(hmac.New(h.hashNamed(algorithm), key), data)
		}
	case "fillRandomly":
		return rand.Read
	case "randomUUID":
		return uuid.NewString
	case "randomBelow":
		return func(limit int64) int64 { return must(rand.Int(rand.Reader, big.NewInt(limit))).Int64() }
	}
	return nil
}

func (h *host) hashNamed(algorithm string) func() hash.Hash {
	start := hashes[strings.ToLower(strings.ReplaceAll(algorithm, "-", ""))]
	if start == nil {
		h.vm.check(fmt.Errorf("lump does not implement the hash %q; it has md5, sha1, sha224, sha256, sha384 and sha512", algorithm))
	}
	return start
}

func (h *host) sum(digest hash.Hash, data []byte) goja.ArrayBuffer {
	digest.Write(data)
	return h.vm.rt.NewArrayBuffer(digest.Sum(nil))
}
