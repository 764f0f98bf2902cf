package localpg

import "context"

// Watch returns how the server ended, or nil if the context ends first.
func (s *Server) Watch(ctx context.Context) error {
	select {
	case <-s.Done():
		return s.Err()
	case <-ctx.Done():
		return nil
	}
}
