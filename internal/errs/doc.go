// Package errs declares the errors that the public packages re-export.
//
// It imports no other package of the library, so every layer can return the
// values that callers match with [errors.Is]. An error names its operation, its
// parameter and the value, but never a password, a URL or users' text.
package errs
