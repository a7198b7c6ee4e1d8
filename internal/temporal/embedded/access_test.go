package embedded

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
)

func credentialOf(t *testing.T, dir string) *access.Credential {
	t.Helper()
	credential, err := access.Load(dir)
	check(t, err)
	return credential
}

// callAs makes a call that every one of Temporal's services answers.
func callAs(t *testing.T, address string, as credentials.TransportCredentials) error {
	t.Helper()
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(as))
	check(t, err)
	defer conn.Close()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(testContext(t), &grpc_health_v1.HealthCheckRequest{})
	return err
}

func TestEveryPortAsksForTheCredential(t *testing.T) {
	dir := t.TempDir()
	host := spawn(t, "host", dir).await(t, "open")
	port, _ := twoPorts(t)
	forwarded := open(t, Options{DataDir: dir, Port: port}).Address()
	addresses := []string{forwarded}
	for _, address := range listening(t, host.cmd.Process.Pid) {
		hex, onLoopback := strings.CutPrefix(address, "0100007F:")
		port, err := strconv.ParseUint(hex, 16, 16)
		if !onLoopback || err != nil {
			t.Fatalf("the host listens on %s", address)
		}
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
	}
	if len(addresses) != 1+len(services) {
		t.Fatalf("the ports are %v, want one for each service and the forwarded one", addresses)
	}

	// These trust the server, so that any refusal is the server's.
	own, other := credentialOf(t, dir), credentialOf(t, t.TempDir())
	bare, foreign := own.ClientTLS(), own.ClientTLS()
	bare.Certificates = nil
	foreign.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &other.ClientTLS().Certificates[0], nil
	}
	for _, address := range addresses {
		if err := callAs(t, address, credentials.NewTLS(own.ClientTLS())); err != nil {
			t.Errorf("%s refuses the credential: %v", address, err)
		}
		for name, as := range map[string]credentials.TransportCredentials{
			"no TLS": insecure.NewCredentials(), "no certificate": credentials.NewTLS(bare), "another folder's certificate": credentials.NewTLS(foreign),
		} {
			if err := callAs(t, address, as); status.Code(err) != codes.Unavailable && status.Code(err) != codes.PermissionDenied {
				t.Errorf("%s answers a client with %s: %v", address, name, err)
			}
		}
	}
	wantError(t, callAs(t, forwarded, insecure.NewCredentials()), "PermissionDenied", `eval "$(planward env)"`)
	wantError(t, callAs(t, forwarded, credentials.NewTLS(other.ClientTLS())), "planward env, for another data folder")
}

func webToken(s *session) string {
	_, token, _ := strings.Cut(s.WebLink(), "?token=")
	return token
}

// cookieFor returns the cookie that a browser would have for the request's host.
func cookieFor(r *http.Request, s *session) *http.Cookie {
	port := r.URL.Port()
	if r.Host != "" {
		port = (&url.URL{Host: r.Host}).Port()
	}
	return &http.Cookie{Name: "planward_temporal_" + port, Value: webToken(s)}
}

func TestWebAndItsCodecAskForAToken(t *testing.T) {
	dir := t.TempDir()
	_, port := twoPorts(t)
	o := Options{DataDir: dir, UIPort: port, Codec: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "decoded") })}
	s := open(t, o)
	s.begin(t, "shown")
	send := func(method, path, header, value string) (int, http.Header, string) {
		t.Helper()
		request, err := http.NewRequestWithContext(testContext(t), method, s.WebURL()+path, strings.NewReader("{}"))
		check(t, err)
		request.Header.Set(header, value)
		request.Close = true
		response, err := http.DefaultTransport.RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response.StatusCode, response.Header, string(body)
	}
	want := func(status int, text, method, path, header, value string) {
		t.Helper()
		if got, _, body := send(method, path, header, value); got != status || !strings.Contains(body, text) {
			t.Errorf("%s %s with %s %q gives %d: %.200s", method, path, header, value, got, body)
		}
	}
	const run = "/api/v1/namespaces/default/workflows/shown"
	codecBearer, othersBearer := "Bearer "+credentialOf(t, dir).CodecToken(), "Bearer "+credentialOf(t, t.TempDir()).CodecToken()
	for _, path := range []string{"/", "/?token=", "/?token=wrong", "/api/v1/settings", run, run + "/signal/approve", "/render", "/codec/decode", "/codec/encode"} {
		for _, method := range []string{"GET", "POST"} {
			for _, offered := range []string{"", "Bearer ", othersBearer} {
				want(401, "planward env", method, path, "Authorization", offered)
			}
		}
	}
	want(200, "decoded", "POST", "/codec/decode", "Authorization", codecBearer)
	want(401, "planward env", "GET", run, "Authorization", codecBearer)
	want(401, "planward env", "GET", "/codec/.."+run, "Authorization", codecBearer)
	want(200, "oneStep", "GET", run, "Authorization", "Bearer "+webToken(s))

	status, header, _ := send("GET", "/namespaces/default/workflows/a%2Fb?x=1&token="+webToken(s), "Accept", "text/html")
	cookie, attributes, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	if status != http.StatusSeeOther || header.Get("Location") != "/namespaces/default/workflows/a%2Fb?x=1" || !strings.Contains(attributes, "HttpOnly") {
		t.Errorf("the link gives %d and %v", status, header)
	}
	want(200, "oneStep", "GET", run, "Cookie", cookie)
	want(200, "decoded", "POST", "/codec/decode", "Cookie", cookie)

	check(t, s.Close())
	s = open(t, o)
	want(401, "planward env", "GET", run, "Cookie", cookie)
	want(200, "decoded", "POST", "/codec/decode", "Authorization", codecBearer)
}

func TestAnOpenFolderIsMadePrivate(t *testing.T) {
	for other, folderMode := range map[string]os.FileMode{"": 0o700, "notes.txt": 0o755} {
		dir := t.TempDir()
		check(t, open(t, Options{DataDir: dir}).Close())
		want := map[string]os.FileMode{".": folderMode, databaseFile: 0o700, runDir: 0o700, access.Dir: 0o700}
		if other != "" {
			check(t, os.WriteFile(filepath.Join(dir, other), nil, 0o600))
			want[other] = 0o755
		}
		for name := range want {
			check(t, os.Chmod(filepath.Join(dir, name), 0o755))
		}
		check(t, open(t, Options{DataDir: dir}).Close())
		for name, mode := range want {
			info, err := os.Stat(filepath.Join(dir, name))
			check(t, err)
			if info.Mode().Perm() != mode {
				t.Errorf("beside %q, %s has mode %v, want %v", other, name, info.Mode().Perm(), mode)
			}
		}
	}
}

func TestAHostThatCannotLetACommandInIsNamed(t *testing.T) {
	t.Run("its credential was deleted", func(t *testing.T) {
		dir := t.TempDir()
		host := spawn(t, "host", dir).await(t, "open")
		check(t, os.RemoveAll(filepath.Join(dir, access.Dir)))
		_, err := Open(testContext(t), Options{DataDir: dir})
		wantError(t, err, fmt.Sprint("process ", host.cmd.Process.Pid), "no longer in the folder")
	})
	t.Run("it has no TLS", func(t *testing.T) {
		f, err := openFolder(t.TempDir())
		check(t, err)
		l, err := net.Listen("tcp", loopback+":0")
		check(t, err)
		older := grpc.NewServer()
		go func() { _ = older.Serve(l) }()
		defer older.Stop()
		_, remove, err := f.notices().Post(presence.Host, portOf(l))
		check(t, err)
		defer remove()
		_, err = Open(testContext(t), Options{DataDir: string(f)})
		wantError(t, err, "older planward")
	})
}
