package gateway

import "github.com/patchbay-mcp/patchbay/internal/rawjson"

const maxBatchLength = 100

// splitBatch returns the messages of a JSON-RPC batch, which revision 2025-03-26 allows, or nil if data is not one.
func splitBatch(data []byte) [][]byte {
	if items := rawjson.Items(data); 0 < len(items) && len(items) <= maxBatchLength {
		return items
	}
	return nil
}

// joinBatch returns the non-nil responses as a JSON array, which is empty if there are none.
func joinBatch(responses []*responseBody) *responseBody {
	batch, separator := &responseBody{}, "["
	for _, response := range responses {
		if response != nil {
			batch.appendText(separator)
			batch.appendBody(response)
			separator = ","
		}
	}
	if batch.size > 0 {
		batch.appendText("]")
	}
	return batch
}
