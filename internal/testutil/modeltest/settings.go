package modeltest

import (
	"cmp"
	"encoding/json"
)

// decodeSettings sets r.ResponseSchema, r.MaxOutputTokens and r.Temperature from the body of a request to any API.
func decodeSettings(r *Request) error {
	type outputFormat struct {
		Format struct{ Schema json.RawMessage }
	}
	var body struct {
		Temperature         *float64
		MaxTokens           int `json:"max_tokens"`
		MaxCompletionTokens int `json:"max_completion_tokens"`
		MaxOutputTokens     int `json:"max_output_tokens"`
		ResponseFormat      struct {
			JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
		} `json:"response_format"`
		Text             outputFormat
		OutputConfig     outputFormat `json:"output_config"`
		Format           json.RawMessage
		GenerationConfig struct {
			Temperature        *float64
			MaxOutputTokens    int
			ResponseJSONSchema json.RawMessage
		}
		Options struct {
			Temperature *float64
			NumPredict  int `json:"num_predict"`
		}
	}
	if err := json.Unmarshal(r.Raw, &body); err != nil {
		return err
	}
	for _, schema := range []json.RawMessage{
		body.ResponseFormat.JSONSchema.Schema, body.Text.Format.Schema, body.OutputConfig.Format.Schema,
		body.GenerationConfig.ResponseJSONSchema, body.Format,
	} {
		if schema != nil {
			r.ResponseSchema = schema
		}
	}
	r.MaxOutputTokens = cmp.Or(body.MaxTokens, body.MaxCompletionTokens, body.MaxOutputTokens,
		body.GenerationConfig.MaxOutputTokens, body.Options.NumPredict)
	r.Temperature = cmp.Or(body.Temperature, body.GenerationConfig.Temperature, body.Options.Temperature)
	return nil
}
