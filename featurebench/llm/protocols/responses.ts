import { z } from 'zod';
import type { Usage } from '../usage.js';
import { eventReply, isJson, jsonReply, type Protocol, tokenCount, withoutHostedTools } from './protocol.js';

const usageSchema = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  input_tokens_details: z.object({ cached_tokens: tokenCount }).nullish(),
  output_tokens_details: z.object({ reasoning_tokens: tokenCount }).nullish(),
});

function readUsage(value: unknown): Usage | null {
  const { data } = usageSchema.safeParse(value);
  if (!data) return null;
  const cached = data.input_tokens_details?.cached_tokens ?? 0;
  const reasoning = data.output_tokens_details?.reasoning_tokens ?? 0;
  return {
    input: data.input_tokens - cached,
    cache_read: cached,
    cache_write: 0,
    output: data.output_tokens,
    reasoning,
  };
}

/** OpenAI's Responses API. */
export const responses: Protocol = {
  authHeaders: (key) => ({ authorization: `Bearer ${key}` }),

  prepare(request) {
    // Newer clients list tools inside an input item.
    const clean = (item: unknown) => (isJson(item) ? withoutHostedTools(item) : item);
    return { ...withoutHostedTools(request), ...(Array.isArray(request.input) && { input: request.input.map(clean) }) };
  },

  history: ({ input }) => (Array.isArray(input) ? input : [{ role: 'user', content: input }]),

  read(payloads, streamed) {
    const last = streamed
      ? payloads.findLast(({ type }) => /^(error|response\.(completed|incomplete|failed))$/.test(String(type)))
      : payloads[0];
    const response = isJson(last?.response) ? last.response : (last ?? {});
    const failed = last?.type === 'error' || last?.type === 'response.failed' || response.status === 'failed';
    const error = response.error ?? payloads.find((payload) => payload.error)?.error ?? (failed ? last : undefined);
    const ended = streamed ? last !== undefined : Array.isArray(response.output);
    return { completed: ended && !error, error, usage: readUsage(response.usage) };
  },

  finalMessage(text, model, streamed) {
    const content = [{ type: 'output_text', text, annotations: [] }];
    const item = { id: 'msg_budget', type: 'message', role: 'assistant', status: 'completed', content };
    const start = { id: 'resp_budget', object: 'response', created_at: 0, model, status: 'in_progress', output: [] };
    const usage = { input_tokens: 0, output_tokens: 0, total_tokens: 0 };
    const response = { ...start, status: 'completed', output: [item], usage };
    if (!streamed) return jsonReply(200, response);
    const part = { item_id: item.id, output_index: 0, content_index: 0 };
    return eventReply([
      { type: 'response.created', response: start },
      { type: 'response.output_item.added', output_index: 0, item: { ...item, content: [] } },
      { type: 'response.content_part.added', ...part, part: { ...content[0], text: '' } },
      { type: 'response.output_text.delta', ...part, delta: text },
      { type: 'response.output_item.done', output_index: 0, item },
      { type: 'response.completed', response },
    ]);
  },
};
