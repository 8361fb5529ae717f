package password

import (
	"context"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/unicode/norm"
)

const (
	sampleArgon2id = "$argon2id$v=19$m=8,t=1,p=1$ogqrfz5zxhGBnerXa/iFJg$K3r7ekKKnKZCXEhdISyYmsl6Tlc465T0hN4T90t5uC4"
	sampleBcrypt   = "$2b$04$SvDKmgap3rKs0Pbe05B93uU7Q9mUv/9AGIxinCiZJPmfPVsvSEebi"
)

var minimumCost = Cost{8, 1}

type verifyResult struct{ isMatch, needsRehash bool }

func verifyPassword(t *testing.T, cost Cost, stored, password string) verifyResult {
	isMatch, needsRehash, err := cost.Verify(t.Context(), stored, password)
	require.NoError(t, err)
	return verifyResult{isMatch, needsRehash}
}

// The hashes were made with libargon2 and libxcrypt. One was then reordered and
// padded, as other libraries write it.
func TestVerify_HashesFromOtherLibraries(t *testing.T) {
	for hash, passwords := range map[string][]string{
		sampleArgon2id: {"secret"},
		"$argon2id$v=19$m=64,t=3,p=4$AK21YFg9pfIK4aawjpAbcQ$SkwnPMkHoXr69cvaGjOsdQ":                                                       {"secret"},
		"$argon2id$v=19$m=64,p=4,t=3$AK21YFg9pfIK4aawjpAbcQ==$SkwnPMkHoXr69cvaGjOsdQ==":                                                   {"secret"},
		"$argon2id$v=19$m=100,t=2,p=3$VB8MmeVF+9I$h0ad1Hpg/MxmYsU7FxPJwkfqMN1ebEHZsnoCf+OkYsKEmH28plysPe77T8SxMwCecax6xCJ5iZMCKVwIGeiHag": {"secret"},
		"$argon2id$v=19$m=64,t=1,p=8$AQo2KuNg2miVM1xVfRA4eqlArmvWamzz3gktK1azXiQ$v8lQpxFJ97d64v82Sk0cCwJEmt8UBSly":                        {"secret"},
		"$argon2id$v=19$m=8,t=1,p=1$VsWCvJdloqHXc5Ae7exz+A$mDi8B06W3AUvEpG0ZxZthqeC/i2c1WB87FGJTQB1QcU":                                   {"cafe\u0301", "café"},
		"$argon2id$v=19$m=8,t=1,p=1$Pw+IGYo/O1GO5NIiqmzhcA$eAXMNpZN2F7rJJXDPhOx+IaRvKv2vO/QaolU5bQw+30":                                   {"café", "cafe\u0301"},

		"argon2" + sampleArgon2id: {"secret"},
		"bcrypt$" + sampleBcrypt:  {"secret"},
		"{bcrypt}" + sampleBcrypt: {"secret"},

		sampleBcrypt: {"secret"},
		"$2a$04$k14Uk4cBUSFXGbIg6OwF5ukulXxkQ2TNu4tsWGhlD/UoCOvAYBh8m": {"secret"},
		"$2y$04$fRbPwTNp2pGwv8tJVWAG.u6Ju4fsrLWzyeVrhUEo5IJ3i2j2kKiz.": {"secret"},
		"$2b$04$vxsbiWHSos4ug8UVdqh7AudGk46GLF2X7HogCZ51CYKe8umwyOVwK": {"cafe\u0301", "café"},
		"$2y$04$yDO9d2epih7GoqfF0mfEnuCxAq.mZUsiKKvgWN1VlPcv6J5SfBPQW": {"café", "cafe\u0301"},
	} {
		stored, err := Imported(hash)
		require.NoError(t, err, hash)
		for _, password := range passwords {
			assert.Equal(t, verifyResult{true, true}, verifyPassword(t, minimumCost, stored, password), hash)
			assert.Equal(t, verifyResult{}, verifyPassword(t, minimumCost, stored, password[1:]), hash)
		}
	}
}

// importBcrypt returns the stored form of a hash of password by a library that truncates it.
func importBcrypt(t *testing.T, password string) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password[:min(len(password), 72)]), bcrypt.MinCost)
	require.NoError(t, err)
	return importedPrefix + string(hash)
}

func TestVerify_AmbiguousBcryptMatchIsNotRehashed(t *testing.T) {
	// libxcrypt truncated this password in the middle of a character.
	const libxcryptHash = "$2b$04$s4pE5T6x48t4pLMW7EJf9uCIglD17btniqoo3DV8MHmpxtx9OJbri"
	longPassword := strings.Repeat("x", 71) + "梅"
	for _, password := range []string{longPassword, longPassword + " and more"} {
		assert.Equal(t, verifyResult{isMatch: true}, verifyPassword(t, minimumCost, importedPrefix+libxcryptHash, password))
		assert.Equal(t, verifyResult{}, verifyPassword(t, minimumCost, importedPrefix+libxcryptHash, password[1:]))
	}

	repeat := strings.Repeat
	for name, test := range map[string]struct {
		original, login string
		needsRehash     bool
	}{
		"71 bytes":                            {repeat("x", 71), repeat("x", 71), true},
		"72 bytes":                            {repeat("x", 72), repeat("x", 72), false},
		"login is the first 72 bytes":         {repeat("x", 73), repeat("x", 72), false},
		"login has extra bytes":               {repeat("x", 72), repeat("x", 73), false},
		"last of 26 ideographs differs":       {repeat("梅", 26), repeat("梅", 25) + "林", false},
		"only form NFD reaches the limit":     {repeat("e\u0301", 24) + "a", repeat("e\u0301", 24) + "b", false},
		"login is short, hash is of long NFD": {repeat("e\u0301", 24) + "a", repeat("é", 24) + "b", false},
		"hash is of the short form NFC":       {repeat("é", 24), repeat("e\u0301", 24), true},
		"only form NFC reaches the limit":     {repeat("\u0915\u093c", 12) + "a", repeat("\u0958", 12) + "b", false},
		"login repeats after a NUL":           {"secret", "secret\x00secret", false},
		"login has a NUL as byte 72":          {repeat("x", 71), repeat("x", 71) + "\x00y", false},
	} {
		assert.Equal(t, verifyResult{true, test.needsRehash}, verifyPassword(t, minimumCost, importBcrypt(t, test.original), test.login), name)
	}
}

func TestVerify_RehashNeverLocksOutOriginalPassword(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(3, 4)), []string{"a", "é", "e\u0301", "한", "\u0958"}
	resultCounts := map[verifyResult]int{}
	for range 150 {
		prefix := strings.Repeat("x", 40)
		for range 6 + random.IntN(10) {
			prefix += parts[random.IntN(len(parts))]
		}
		generatePassword := func() string {
			return []norm.Form{norm.NFC, norm.NFD}[random.IntN(2)].String(prefix + []string{"", "1"}[random.IntN(2)])
		}
		original, login := generatePassword(), generatePassword()
		result := verifyPassword(t, minimumCost, importBcrypt(t, original), login)
		resultCounts[result]++
		if result.needsRehash {
			rehashed, err := minimumCost.Hash(t.Context(), login)
			require.NoError(t, err)
			require.True(t, verifyPassword(t, minimumCost, rehashed, original).isMatch, "%+q after a login with %+q", original, login)
		}
	}
	assert.Len(t, resultCounts, 3, "every outcome must occur")
}

func TestVerify_NativeHashNeedsRehashOnlyIfCheaper(t *testing.T) {
	hash, err := Cost{16, 1}.Hash(t.Context(), "cafe\u0301")
	require.NoError(t, err)
	assert.NoError(t, checkImport(hash))
	for cost, needsRehash := range map[Cost]bool{{8, 1}: false, {16, 1}: false, {8, 2}: false, {8, 3}: true, {32, 1}: true} {
		assert.Equal(t, verifyResult{true, needsRehash}, verifyPassword(t, cost, hash, "café"), cost)
		assert.Equal(t, verifyResult{true, needsRehash}, verifyPassword(t, cost, hash, "cafe\u0301"), cost)
		assert.Equal(t, verifyResult{}, verifyPassword(t, cost, hash, "cafe"), cost)
	}
}

func TestImported_WrappedHashHasSameCostLimits(t *testing.T) {
	assert.EqualError(t, checkImport("{bcrypt}$2a$17"+sampleBcrypt[6:]), "invalid hash: must have a bcrypt cost of 4 to 16, got 17")
	assert.ErrorContains(t, checkImport("argon2"+strings.Replace(sampleArgon2id, "m=8", "m=262145", 1)), "got m=262145,t=1,p=1")
}

func TestVerify_EmptyHashMatchesNoPassword(t *testing.T) {
	stored, err := Imported("")
	require.NoError(t, err)
	assert.Empty(t, stored)
	assert.Equal(t, verifyResult{}, verifyPassword(t, minimumCost, "", ""))
	assert.Equal(t, verifyResult{}, verifyPassword(t, minimumCost, "", "secret"))
}

func TestVerify_CanceledContextIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, stored := range []string{"", sampleArgon2id, importedPrefix + sampleBcrypt} {
		isMatch, _, err := minimumCost.Verify(ctx, stored, "secret")
		assert.ErrorIs(t, err, context.Canceled)
		assert.False(t, isMatch)
	}
}

func TestImported_FormatAndCostLimits(t *testing.T) {
	replacePart := func(from, to string) string { return strings.Replace(sampleArgon2id, from, to, 1) }
	withCost := func(parameters string) string { return replacePart("m=8,t=1,p=1", parameters) }
	for _, hash := range []string{withCost("m=262144,t=16,p=255"), withCost("m=8,t=100,p=1"), "$2y$16" + sampleBcrypt[6:]} {
		assert.NoError(t, checkImport(hash), hash)
	}
	for cause, hashes := range map[string][]string{
		"PHC format": {"secret", "5ebe2294ecd0e0f08eab7690d2a6ee69", "$2x" + sampleBcrypt[3:], "$2" + sampleBcrypt[3:], sampleBcrypt[:59], sampleBcrypt + "a",
			sampleBcrypt + "\n", " " + sampleBcrypt, importedPrefix + sampleBcrypt, sampleArgon2id + "\n", sampleArgon2id + "$", sampleArgon2id + strings.Repeat("A", 1<<20),
			replacePart("argon2id", "argon2i"), replacePart("argon2id", "argon2d"), replacePart("v=19", "v=16"), replacePart("$v=19", ""),
			"bcrypt_sha256$" + sampleBcrypt, "bcrypt" + sampleBcrypt, "{bcrypt}" + sampleArgon2id, "argon2" + sampleBcrypt, "{bcrypt}{bcrypt}" + sampleBcrypt,
			withCost("m=8,t=1"), withCost("m=8,t=1,t=1"), withCost("m=8,t=1,p=1,keyid=AA"), withCost("m=-8,t=1,p=1")},
		"bcrypt cost": {"$2b$03" + sampleBcrypt[6:], "$2b$17" + sampleBcrypt[6:], "$2b$31" + sampleBcrypt[6:], "$2b$99" + sampleBcrypt[6:]},
		"Argon2id cost": {withCost("m=262145,t=1,p=1"), withCost("m=262144,t=17,p=1"), withCost("m=8,t=101,p=1"), withCost("m=8,t=0,p=1"), withCost("m=8,t=1,p=0"),
			withCost("m=8,t=1,p=2"), withCost("m=4096,t=1,p=257"), withCost("m=4294967304,t=1,p=1"), withCost("m=65536,t=65536,p=1")},
		"Argon2id salt": {replacePart("ogqrfz5zxhGBnerXa/iFJg", "AAAA"), sampleArgon2id[:len(sampleArgon2id)-35], sampleArgon2id + strings.Repeat("A", 400)},
	} {
		for _, hash := range hashes {
			_, err := Imported(hash)
			assert.ErrorContains(t, err, "invalid hash: ", "%.120s", hash)
			assert.ErrorContains(t, err, cause, "%.120s", hash)
			_, _, err = minimumCost.Verify(t.Context(), importedPrefix+hash, "secret")
			assert.EqualError(t, err, "the stored password hash is corrupt", "%.120s", hash)
		}
	}
}

func TestVerify_CorruptHashMatchesNoOtherPassword(t *testing.T) {
	for end := 1; end < len(sampleArgon2id); end++ {
		_, _, err := minimumCost.Verify(t.Context(), sampleArgon2id[:end], "secret")
		require.ErrorIs(t, err, errCorruptHash, sampleArgon2id[:end])
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		corrupt := []byte([]string{"", importedPrefix}[random.IntN(2)] + sampleArgon2id)
		corrupt[random.IntN(len(corrupt))] = "$=,09Amtp\x00\xff"[random.IntN(11)]
		isMatch, needsRehash, _ := minimumCost.Verify(t.Context(), string(corrupt), "wrong")
		require.False(t, isMatch || needsRehash, "%q", corrupt)
	}
}

func checkImport(hash string) error {
	_, err := Imported(hash)
	return err
}
