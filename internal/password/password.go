package password

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weibo/weibo/internal/errs"
)

const (
	saltBytes = 16
	keyBytes  = 32

	// importedPrefix precedes a stored hash that was imported, which can have the same format as a native one.
	importedPrefix = "imported:"
)

var errCorruptHash = errors.New("the stored password hash is corrupt")

// A Cost is the Argon2id parameters of one hash.
type Cost struct{ MemoryKiB, Passes uint32 }

// Valid reports whether MemoryKiB is from 8 KiB to 2 GiB and Passes is from 1 to 100.
func (c Cost) Valid() bool {
	return c.MemoryKiB >= 8 && c.MemoryKiB <= 2<<20 && c.Passes >= 1 && c.Passes <= 100
}

// getTotalKiB returns the memory processed over all passes, to which hashing time is proportional.
func (c Cost) getTotalKiB() uint32 { return c.MemoryKiB * c.Passes }

// Hash returns a native hash of password, with a random salt.
func (c Cost) Hash(ctx context.Context, password string) (string, error) {
	hash := argon2idHash{cost: c, laneCount: 1, salt: make([]byte, saltBytes), key: make([]byte, keyBytes)}
	_, _ = rand.Read(hash.salt) // documented never to fail
	err := hashQueue.runJob(ctx, c.MemoryKiB, func() { hash.key = hash.deriveKey(norm.NFC.String(password)) })
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("$argon2id$v=19$m=%d,t=%d,p=1$%s$%s",
		c.MemoryKiB, c.Passes, phcEncoding.EncodeToString(hash.salt), phcEncoding.EncodeToString(hash.key)), nil
}

// Verify reports whether stored is a hash of password. If it is, needsRehash reports
// whether to replace it with c.Hash, because it is imported or cheaper than c. It is
// false if password may not be the one that was hashed, as a rehash would lock that one out.
// No password matches an empty stored hash.
func (c Cost) Verify(ctx context.Context, stored, password string) (isMatch, needsRehash bool, err error) {
	if stored == "" {
		_, err := c.Hash(ctx, password) // so that timing does not reveal whether the account exists
		return false, false, err
	}
	encoded, isImported := strings.CutPrefix(stored, importedPrefix)
	parseHash := parseNativeHash
	if isImported {
		parseHash = parseImportedHash
	}
	hash, err := parseHash(encoded)
	if err != nil {
		return false, false, errCorruptHash
	}
	candidates := []string{norm.NFC.String(password)}
	if isImported { // the other library may have received either form, or exactly these bytes
		candidates = slices.Compact(append(candidates, password, norm.NFD.String(password)))
	}
	var matchIndex int
	err = hashQueue.runJob(ctx, hash.getCost().MemoryKiB, func() { matchIndex = slices.IndexFunc(candidates, hash.matchesPassword) })
	if err != nil || matchIndex < 0 {
		return false, false, err
	}
	isOutdated := isImported || c.getTotalKiB() > hash.getCost().getTotalKiB()
	return true, isOutdated && !hash.isAmbiguous(candidates[matchIndex]), nil
}

// Imported validates a hash to import, without computing it, and returns the value to store. It accepts:
//
//   - bcrypt, as $2a$, $2b$ or $2y$, with a cost of 4 to 16.
//   - Argon2id version 19 in PHC format, with at most 256 MiB, 100 passes and
//     4 GiB for memory times passes, 1 to 255 lanes, a salt of 8 to 256 bytes
//     and a key of 12 to 256 bytes.
//   - Either of those as Django (argon2$, bcrypt$) or Spring Security ({bcrypt}) stores it.
//   - "", which means no password.
//
// Anyone who knows an account's email can make the process compute its hash,
// so the limits keep one hash to a few seconds.
func Imported(hash string) (stored string, err error) {
	if hash == "" {
		return "", nil
	}
	hash = wrapperPattern.ReplaceAllString(hash, "$1$2")
	if _, err := parseImportedHash(hash); err != nil {
		return "", errs.NewInvalid("hash", "%v", err)
	}
	return importedPrefix + hash, nil
}
