package password

import (
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
)

const (
	maxEncodedBytes = 1024

	// The limits on imported hashes.
	maxBcryptCost        = 16
	maxImportedMemoryKiB = 256 << 10
	maxImportedTotalKiB  = 4 << 20

	// bcrypt ignores all bytes of a password after the first bcryptKeyBytes.
	bcryptKeyBytes = 72
)

var (
	errUnknownFormat = errors.New("must be bcrypt ($2a$, $2b$ or $2y$), or Argon2id version 19 in PHC format")

	phcEncoding   = base64.RawStdEncoding
	bcryptPattern = regexp.MustCompile(`^\$2[aby]\$(\d\d)\$[./A-Za-z0-9]{53}$`)

	// Django and Spring Security put an algorithm identifier before a hash. The groups are the start of the hash.
	wrapperPattern = regexp.MustCompile(`^(?:argon2(\$argon2id\$)|(?:bcrypt\$|\{bcrypt\})(\$2))`)

	// Libraries write the parameters in different orders, and some pad the base64.
	argon2idPattern = regexp.MustCompile(`^\$argon2id\$v=19\$([mtp]=\d+),([mtp]=\d+),([mtp]=\d+)\$([A-Za-z0-9+/]+)={0,2}\$([A-Za-z0-9+/]+)={0,2}$`)
)

// A parsedHash is a bcrypt or Argon2id hash whose cost is within the limits.
type parsedHash interface {
	matchesPassword(password string) bool
	getCost() Cost

	// isAmbiguous reports whether a match of password leaves open that the hash is of a different password.
	isAmbiguous(password string) bool
}

func parseNativeHash(encoded string) (parsedHash, error) {
	hash, err := parseArgon2id(encoded)
	if err == nil && (hash.laneCount != 1 || len(hash.key) != keyBytes) {
		return nil, errUnknownFormat
	}
	return hash, err
}

func parseImportedHash(encoded string) (parsedHash, error) {
	if groups := bcryptPattern.FindStringSubmatch(encoded); groups != nil {
		if cost, err := bcrypt.Cost([]byte(encoded)); err != nil || cost > maxBcryptCost {
			return nil, fmt.Errorf("must have a bcrypt cost of %d to %d, got %s", bcrypt.MinCost, maxBcryptCost, groups[1])
		}
		return bcryptHash(encoded), nil
	}
	hash, err := parseArgon2id(encoded)
	if err == nil && (hash.cost.MemoryKiB > maxImportedMemoryKiB || hash.cost.getTotalKiB() > maxImportedTotalKiB) {
		return nil, newArgon2idCostError(hash.cost, uint32(hash.laneCount))
	}
	return hash, err
}

type bcryptHash string

// matchesPassword truncates password to bcryptKeyBytes, as the library that computed the hash did.
func (h bcryptHash) matchesPassword(password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(h), []byte(password[:min(len(password), bcryptKeyBytes)])) == nil
}

// isAmbiguous is true if bcrypt's key does not determine the password. The key is the password
// and a NUL, repeated or truncated to bcryptKeyBytes, so "a\x00a" has the same key as "a".
func (bcryptHash) isAmbiguous(password string) bool {
	return len(password) >= bcryptKeyBytes || strings.Contains(password, "\x00")
}

// getCost returns the size of the Blowfish state.
func (bcryptHash) getCost() Cost { return Cost{MemoryKiB: 4} }

type argon2idHash struct {
	cost      Cost
	laneCount uint8
	salt, key []byte
}

func parseArgon2id(encoded string) (argon2idHash, error) {
	if len(encoded) > maxEncodedBytes {
		return argon2idHash{}, errUnknownFormat
	}
	groups := argon2idPattern.FindStringSubmatch(encoded)
	if groups == nil {
		return argon2idHash{}, errUnknownFormat
	}
	parameters := map[string]uint32{}
	for _, parameter := range groups[1:4] {
		name, digits, _ := strings.Cut(parameter, "=")
		value, _ := strconv.ParseUint(digits, 10, 32) // overflow gives the maximum, which is rejected below
		parameters[name] = uint32(value)
	}
	cost, laneCount := Cost{parameters["m"], parameters["t"]}, parameters["p"]
	salt, saltErr := phcEncoding.DecodeString(groups[4])
	key, keyErr := phcEncoding.DecodeString(groups[5])
	switch {
	case len(parameters) < 3 || saltErr != nil || keyErr != nil:
		return argon2idHash{}, errUnknownFormat
	case !cost.Valid() || laneCount < 1 || laneCount > 255 || cost.MemoryKiB < 8*laneCount:
		return argon2idHash{}, newArgon2idCostError(cost, laneCount)
	case len(salt) < 8 || len(salt) > 256 || len(key) < 12 || len(key) > 256:
		return argon2idHash{}, fmt.Errorf("must have an Argon2id salt of 8 to 256 bytes and a key of 12 to 256 bytes, got %d and %d", len(salt), len(key))
	}
	return argon2idHash{cost, uint8(laneCount), salt, key}, nil
}

func newArgon2idCostError(cost Cost, laneCount uint32) error {
	return fmt.Errorf("must have an Argon2id cost with m from 8*p to %d, t from 1 to 100, m*t at most %d and p from 1 to 255, got m=%d,t=%d,p=%d",
		maxImportedMemoryKiB, maxImportedTotalKiB, cost.MemoryKiB, cost.Passes, laneCount)
}

func (h argon2idHash) deriveKey(password string) []byte {
	return argon2.IDKey([]byte(password), h.salt, h.cost.Passes, h.cost.MemoryKiB, h.laneCount, uint32(len(h.key)))
}

func (h argon2idHash) matchesPassword(password string) bool {
	return subtle.ConstantTimeCompare(h.deriveKey(password), h.key) == 1
}

func (argon2idHash) isAmbiguous(string) bool { return false }

func (h argon2idHash) getCost() Cost { return h.cost }
