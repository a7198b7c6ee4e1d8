package docindex

import (
	"context"
	"database/sql"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool"
)

type Embedder interface {
	// Model differs between any two models whose vectors cannot be compared.
	Model() string
	// Batch is the most texts that Embed takes.
	Batch() int
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// embedded is the text that stands for a passage.
func embedded(title, passage string) string { return strings.TrimSpace(title + "\n" + passage) }

// embedMissing stores each batch as it comes, so that none is paid for twice.
// A vector of another size than width is from another model under the same name, and is replaced.
func (x *Index) embedMissing(ctx context.Context, db *sql.DB, width int) error {
	var hashes [][]byte
	var texts []string
	var hash []byte
	var title, text string
	err := each(ctx, db, `SELECT p.hash, d.title, p.text FROM passages p JOIN docs d ON d.n = p.doc
		WHERE NOT EXISTS (SELECT 1 FROM vectors v WHERE v.model = ? AND v.hash = p.hash AND length(v.vector) = ?) GROUP BY p.hash`,
		[]any{x.Embedder.Model(), 4 * width}, []any{&hash, &title, &text}, func() bool {
			if text := embedded(title, text); text != "" {
				hashes, texts = append(hashes, hash), append(texts, text)
			}
			return true
		})
	if err != nil {
		return err
	}
	w := newWriter(db)
	defer w.abandon()
	for batch := range slices.Chunk(texts, x.Embedder.Batch()) {
		vectors, err := x.Embedder.Embed(ctx, batch)
		if err != nil {
			return err
		}
		for i, vector := range vectors {
			if len(vector) != width {
				return tool.Errorf(tool.Failed, "the embeddings endpoint gave vectors of %d and of %d numbers: check that it serves one model", width, len(vector))
			}
			packed, _ := binary.Append(nil, binary.LittleEndian, unit(vector)) // a slice of floats always packs
			w.exec(`INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)`, x.Embedder.Model(), hashes[i], packed)
		}
		if err := w.commit(); err != nil {
			return err
		}
		hashes = hashes[len(batch):]
	}
	return nil
}

func unit(vector []float32) []float32 {
	var squares float64
	for _, v := range vector {
		squares += float64(v) * float64(v)
	}
	if squares > 0 {
		length := math.Sqrt(squares)
		for i, v := range vector {
			vector[i] = float32(float64(v) / length)
		}
	}
	return vector
}

// nearest ranks by the cosine between query, which has length 1, and every passage.
func (x *Index) nearest(ctx context.Context, db *sql.DB, query []float32, keep filter) ([]candidate, error) {
	if err := x.embedMissing(ctx, db, len(query)); err != nil {
		return nil, err
	}
	var found []candidate
	var c candidate
	var packed sql.RawBytes
	err := each(ctx, db, `SELECT p.n, p.doc, v.vector FROM passages p CROSS JOIN vectors v ON v.model = ? AND v.hash = p.hash`,
		[]any{x.Embedder.Model()}, []any{&c.passage, &c.doc, &packed}, func() bool {
			c.score = 0
			for i, v := range query {
				c.score += float64(v * math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:])))
			}
			found = append(found, c)
			return true
		})
	if err != nil {
		return nil, err
	}
	return shortlist(ctx, db, found, keep)
}

// fuse gives each document the mean of its scores in the lists, each scaled to
// run from 0 to 1. Unlike a fusion of ranks, this keeps how far ahead a match is.
func fuse(lists ...[]candidate) []candidate {
	var fused []candidate
	places := map[int64]int{}
	for _, list := range lists {
		if len(list) == 0 {
			continue
		}
		// A list that was not cut short ends where matching does.
		best, floor := list[0].score, min(list[len(list)-1].score, 0)
		if len(list) == shortlistLength {
			floor = list[len(list)-1].score
		}
		for _, c := range list {
			share := 1.0
			if best > floor {
				share = (c.score - floor) / (best - floor)
			}
			c.score = share / float64(len(lists))
			if at, ok := places[c.doc]; ok {
				fused[at].score += c.score
			} else {
				places[c.doc] = len(fused)
				fused = append(fused, c)
			}
		}
	}
	rank(fused)
	return fused
}
