package modeltest

import (
	"fmt"
	"net/http"
)

// event sends one server-sent event, named after its type if it has one.
func event(w http.ResponseWriter, data object) {
	if name, ok := data["type"]; ok {
		_, _ = fmt.Fprintf(w, "event: %s\n", name)
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encoded(data))
}

func anthropic(w http.ResponseWriter, a answer) {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": a.reply.Text}
	stop := "end_turn"
	if a.tool != "" {
		block = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encoded(a.arguments)}, "tool_use"
	}
	event(w, object{"type": "message_start", "message": object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": []object{},
		"usage": object{"input_tokens": a.input, "output_tokens": 0},
	}})
	event(w, object{"type": "content_block_start", "index": 0, "content_block": block})
	event(w, object{"type": "content_block_delta", "index": 0, "delta": delta})
	event(w, object{"type": "content_block_stop", "index": 0})
	event(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": a.output}})
	event(w, object{"type": "message_stop"})
}

func responses(w http.ResponseWriter, a answer) {
	item := object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": []object{{"type": "output_text", "text": a.reply.Text}}}
	if a.tool != "" {
		item = object{"type": "function_call", "id": "fc_" + a.id, "call_id": "call_" + a.id, "name": a.tool, "arguments": encoded(a.arguments)}
	}
	event(w, object{"type": "response.created", "response": object{"id": "resp_" + a.id}})
	event(w, object{"type": "response.output_item.done", "output_index": 0, "item": item})
	event(w, object{"type": "response.completed", "response": object{
		"id": "resp_" + a.id, "status": "completed", "output": []object{item},
		"usage": object{"input_tokens": a.input, "output_tokens": a.output, "total_tokens": a.input + a.output},
	}})
}

func chat(w http.ResponseWriter, a answer) {
	delta, stop := object{"role": "assistant", "content": a.reply.Text}, "stop"
	if a.tool != "" {
		call := object{"index": 0, "id": "call_" + a.id, "type": "function", "function": object{"name": a.tool, "arguments": encoded(a.arguments)}}
		delta, stop = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	chunk := object{"id": "chat_" + a.id, "object": "chat.completion.chunk", "created": 1, "model": a.model}
	chunk["choices"] = []object{{"index": 0, "delta": delta}}
	event(w, chunk)
	chunk["choices"] = []object{{"index": 0, "delta": object{}, "finish_reason": stop}}
	chunk["usage"] = object{"prompt_tokens": a.input, "completion_tokens": a.output, "total_tokens": a.input + a.output}
	event(w, chunk)
	_, _ = fmt.Fprint(w, "data: [DONE]\n\n")
}

func gemini(w http.ResponseWriter, a answer) {
	part := object{"text": a.reply.Text}
	if a.tool != "" {
		part = object{"functionCall": object{"name": a.tool, "args": a.arguments}}
	}
	event(w, object{
		"candidates":    []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}},
		"usageMetadata": object{"promptTokenCount": a.input, "candidatesTokenCount": a.output, "totalTokenCount": a.input + a.output},
	})
}
