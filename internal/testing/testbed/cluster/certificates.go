package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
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

// ServerName is the host name in the server's certificate.
const ServerName = "temporal.test"

// Certificates are the paths of PEM files.
type Certificates struct {
	CA, ClientCert, ClientKey string

	serverCert, serverKey string
	client                *tls.Config
}

// NewCertificates writes into dir a new authority's certificate, and those that
// it has signed for a server and a client.
func NewCertificates(dir string) (*Certificates, error) {
	in := func(name string) string { return filepath.Join(dir, name) }
	c := &Certificates{CA: in("ca.pem"), ClientCert: in("client.pem"), ClientKey: in("client.key"), serverCert: in("server.pem"), serverKey: in("server.key")}
	ca, err := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil, c.CA, in("ca.key"))
	if err != nil {
		return nil, err
	}
	_, serverErr := issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: ServerName}, DNSNames: []string{ServerName}, IPAddresses: []net.IP{net.ParseIP(loopback)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &ca, c.serverCert, c.serverKey)
	client, clientErr := issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "worker"},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, &ca, c.ClientCert, c.ClientKey)
	c.client = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{client}}
	c.client.RootCAs.AddCert(ca.Leaf)
	return c, errors.Join(serverErr, clientErr)
}

// issue signs a certificate for a new key. With no authority, it signs itself.
func issue(template *x509.Certificate, authority *tls.Certificate, certFile, keyFile string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	err = errors.Join(certErr, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	if err != nil {
		return tls.Certificate{}, err
	}
	return tls.LoadX509KeyPair(certFile, keyFile)
}
