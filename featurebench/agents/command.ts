import { chatCompletions } from '../llm/protocols/chat-completions.js';
import { responses } from '../llm/protocols/responses.js';
import { type Adapter, badVariable, DUMMY_KEY, endpoint } from './adapter.js';
import { anthropicRoutes } from './claude-code.js';

/** An agent of the user's own: a shell line, which may call a model through either provider's API, or none. */
export const command: Adapter = {
  settings: [],
  inputIncludesCache: true,

  routes(setup) {
    const { OPENAI_API_KEY: openai, ANTHROPIC_API_KEY: anthropic } = setup.variables;
    if (setup.model && !openai && !anthropic)
      throw badVariable(setup, 'OPENAI_API_KEY or ANTHROPIC_API_KEY is not set.');
    return {
      ...(openai && {
        '/v1/responses': { protocol: responses, ...endpoint(setup, 'OPENAI', '/responses') },
        '/v1/chat/completions': { protocol: chatCompletions, ...endpoint(setup, 'OPENAI', '/chat/completions') },
      }),
      ...(anthropic && anthropicRoutes(setup)),
    };
  },

  install: async () => ({}),

  launch: ({ command: line = '', model, gateway }) => ({
    argv: ['/bin/sh', '-c', line],
    env: {
      SPECGUARD_MODEL: model ?? '',
      OPENAI_BASE_URL: `${gateway}/v1`,
      OPENAI_API_KEY: DUMMY_KEY,
      ANTHROPIC_BASE_URL: gateway,
      ANTHROPIC_API_KEY: DUMMY_KEY,
    },
  }),

  countSteps: () => ({}),
};
