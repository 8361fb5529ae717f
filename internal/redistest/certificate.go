package redistest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

const certificateFile = "server.pem"

// writeCertificate writes a self-signed certificate and its key to dir, and returns a client
// configuration that trusts it. The certificate names host, or the loopback address if host is empty.
func writeCertificate(dir, host string) (*tls.Config, error) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "redistest"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	if host != "" {
		template.IPAddresses, template.DNSNames = nil, []string{host}
	}
	certificate, certErr := x509.CreateCertificate(rand.Reader, template, template, publicKey, privateKey)
	key, keyErr := x509.MarshalPKCS8PrivateKey(privateKey)
	pemData := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pemData)
	return &tls.Config{RootCAs: roots, ServerName: host}, errors.Join(certErr, keyErr, os.WriteFile(filepath.Join(dir, certificateFile), pemData, 0o600))
}
