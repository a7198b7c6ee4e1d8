package access

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/planward/planward/internal/temporal/presence"
)

// ServerName is the name in every embedded server's certificate.
const ServerName = "planward-embedded"

const (
	authorityFile   = "ca.pem"
	certificateFile = "cert.pem"
	keyFile         = "key.pem"
)

// A Credential is a data folder's certificate. The server and its clients both
// present it and accept no other. So a program that takes the server's port
// while it is down learns nothing from a client, as it would from a password.
type Credential struct {
	// Authority, Certificate and Key are in PEM.
	Authority, Certificate, Key []byte

	dir   string
	pair  tls.Certificate
	trust *x509.CertPool
}

// Load returns a data folder's credential, and makes one if there is none.
func Load(dataDir string) (*Credential, error) {
	dir, err := keep(dataDir, "tls", issue)
	if err != nil {
		return nil, err
	}
	c := &Credential{dir: dir, trust: x509.NewCertPool()}
	for name, into := range map[string]*[]byte{authorityFile: &c.Authority, certificateFile: &c.Certificate, keyFile: &c.Key} {
		if *into, err = os.ReadFile(filepath.Join(dir, name)); err != nil {
			return nil, damaged(dir, err)
		}
	}
	if c.pair, err = tls.X509KeyPair(c.Certificate, c.Key); err != nil {
		return nil, damaged(dir, err)
	}
	if !c.trust.AppendCertsFromPEM(c.Authority) {
		return nil, damaged(dir, errors.New(authorityFile+" holds no certificate"))
	}
	return c, nil
}

// issue signs one certificate with an authority whose key is then forgotten.
// Some TLS libraries refuse a certificate that is its own authority.
func issue() (map[string][]byte, error) {
	signer, signerErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(signerErr, keyErr); err != nil {
		return nil, err
	}
	// It lasts as long as the folder, whatever the clock says.
	from, until := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	authority := &x509.Certificate{
		// The Temporal CLI quotes this name when it has another folder's credential.
		Subject:   pkix.Name{CommonName: "from planward env, for another data folder"},
		NotBefore: from, NotAfter: until, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	holder := &x509.Certificate{
		Subject: pkix.Name{CommonName: ServerName}, DNSNames: []string{ServerName},
		NotBefore: from, NotAfter: until, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	authorityDER, authorityErr := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	holderDER, holderErr := x509.CreateCertificate(rand.Reader, holder, authority, key.Public(), signer)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	return map[string][]byte{
		authorityFile:   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}),
		certificateFile: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: holderDER}),
		keyFile:         pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}, errors.Join(authorityErr, holderErr, keyErr)
}

// ServerTLS returns the settings of a port that lets in only the credential's holders.
func (c *Credential) ServerTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.pair}, ClientCAs: c.trust, ClientAuth: tls.RequireAndVerifyClientCert, MinVersion: tls.VersionTLS12}
}

func (c *Credential) ClientTLS() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.pair}, RootCAs: c.trust, ServerName: ServerName, NextProtos: []string{"h2"}, MinVersion: tls.VersionTLS12}
}

// CodecToken opens /codec of Temporal Web, and nothing else.
func (c *Credential) CodecToken() string { return c.token("codec") }

// WebToken opens the Temporal Web that posted a notice. A tab
// that is left open sends its cookie to whoever has the port next, so the token
// must end with that Web.
func (c *Credential) WebToken(web presence.Notice) string { return c.token("web " + web.ID) }

func (c *Credential) WebLink(web presence.Notice) string {
	return "http://" + web.Address() + "/?token=" + c.WebToken(web)
}

func (c *Credential) token(purpose string) string {
	mac := hmac.New(sha256.New, c.Key)
	mac.Write([]byte(purpose))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}
