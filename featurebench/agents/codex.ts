import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { isJson } from '../llm/protocols/protocol.js';
import { responses } from '../llm/protocols/responses.js';
import { type Adapter, DUMMY_KEY, endpoint } from './adapter.js';
import { npmArchitecture, npmPackage } from './npm-packages.js';

const TOOL_ITEMS = ['command_execution', 'file_change', 'mcp_tool_call', 'web_search'];
const A_DAY_MS = 86_400_000;

export const codex: Adapter = {
  package: '@openai/codex',
  settings: ['CODEX_REASONING_EFFORT'],
  inputIncludesCache: true,

  routes: (setup) => ({
    '/v1/responses': { protocol: responses, ...endpoint(setup, 'OPENAI', 'https://api.openai.com/v1', '/responses') },
  }),

  async install(version, platform) {
    const vendor = path.join(await npmPackage(this.package, `${version}-linux-${npmArchitecture(platform)}`), 'vendor');
    const dir = path.join(vendor, readdirSync(vendor)[0] ?? '');
    // The CLI and its ripgrep are in the first two directories in early versions, and in the others later.
    return { dir, bin: ['codex', 'path', 'bin', 'codex-path'].filter((name) => existsSync(path.join(dir, name))) };
  },

  launch({ model, variables, gateway, home }) {
    const settings = {
      model_reasoning_effort: variables.CODEX_REASONING_EFFORT || 'medium',
      // The built-in provider would try a WebSocket first, and compact through a path of its own.
      model_provider: 'gateway',
      'model_providers.gateway.name': 'gateway',
      'model_providers.gateway.base_url': `${gateway}/v1`,
      'model_providers.gateway.env_key': 'GATEWAY_KEY',
      'model_providers.gateway.wire_api': 'responses',
      // The gateway does the waiting and the retrying.
      'model_providers.gateway.stream_idle_timeout_ms': A_DAY_MS,
      web_search: 'disabled',
      check_for_update_on_startup: false,
      'analytics.enabled': false,
      'feedback.enabled': false,
      'features.plugins': false,
    };
    const options = Object.entries(settings).flatMap(([name, value]) => ['-c', `${name}=${JSON.stringify(value)}`]);
    const flags = ['--json', '--skip-git-repo-check', '--dangerously-bypass-approvals-and-sandbox'];
    return {
      argv: ['codex', 'exec', ...flags, ...options, '--model', model, '-'],
      env: { CODEX_HOME: home, GATEWAY_KEY: DUMMY_KEY },
    };
  },

  countSteps(events) {
    const items = events.flatMap(({ type, item }) => (type === 'item.completed' && isJson(item) ? [item.type] : []));
    const count = (types: string[]) => items.filter((type) => types.includes(String(type))).length;
    return {
      agent_messages: count(['agent_message']),
      reasoning_items: count(['reasoning']),
      tool_calls: count(TOOL_ITEMS),
    };
  },
};
