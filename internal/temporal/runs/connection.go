package runs

import (
	"context"
	"net"
	"slices"
	"strings"

	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// Tune returns the options with what every connection of planward's needs.
func Tune(options client.Options) client.Options {
	connection := &options.ConnectionOptions
	connection.DialOptions = append(slices.Clip(connection.DialOptions), grpc.WithChainUnaryInterceptor(dropUnsendableID))
	// The SDK compresses every message, which on one machine only costs CPU.
	if host, _, _ := net.SplitHostPort(options.HostPort); host == "localhost" || net.ParseIP(host).IsLoopback() {
		connection.GrpcCompression = &client.GrpcCompressionNone{}
	}
	return options
}

// dropUnsendableID lets a run have an id such as "café". The SDK copies the id into
// an optional routing header, and gRPC refuses a header that is not printable ASCII.
func dropUnsendableID(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	const header = "temporal-resource-id"
	headers, _ := metadata.FromOutgoingContext(ctx)
	if strings.ContainsFunc(strings.Join(headers.Get(header), ""), func(r rune) bool { return r < ' ' || r > '~' }) {
		headers.Delete(header)
		ctx = metadata.NewOutgoingContext(ctx, headers)
	}
	return invoke(ctx, method, request, reply, conn, options...)
}
