package redistest

import "crypto/tls"

// GetClientTLSConfig returns a new configuration that trusts the deployment's certificate.
func (d *Deployment) GetClientTLSConfig() *tls.Config { return &tls.Config{RootCAs: d.tls.RootCAs} }
