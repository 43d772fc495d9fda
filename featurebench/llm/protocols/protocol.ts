import { z } from 'zod';
import type { Usage } from '../usage.js';

export type Json = Record<string, unknown>;

/** What a provider's reply amounts to. With neither `completed` nor `error`, it was cut short. */
export interface Reading {
  completed: boolean;
  error?: unknown;
  usage: Usage | null;
}

export interface Reply {
  status: number;
  contentType: string;
  body: string;
}

/** One wire format for model calls. */
export interface Protocol {
  authHeaders(key: string): Record<string, string>;
  /** The request as it goes upstream: without hosted web tools, and asking for usage. */
  prepare(request: Json): Json;
  /** The conversation so far, as the request holds it. */
  history(request: Json): unknown[];
  /** Reads the events of a stream, or the one object of a plain reply. */
  read(payloads: Json[], streamed: boolean): Reading;
  /** A made-up last message, which every agent takes as the end of its work. */
  finalMessage(text: string, model: string, streamed: boolean): Reply;
}

export const tokenCount = z.number().nonnegative().catch(0);

export function isJson(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The objects in a value that should be a list of them. */
export function objectsIn(value: unknown): Json[] {
  return Array.isArray(value) ? value.filter(isJson) : [];
}

export function jsonReply(status: number, body: unknown): Reply {
  return { status, contentType: 'application/json', body: JSON.stringify(body) };
}

export function eventReply(events: Json[], ending = ''): Reply {
  const name = (event: Json) => (event.type ? `event: ${event.type}\n` : '');
  const body = events.map((event) => `${name(event)}data: ${JSON.stringify(event)}\n\n`).join('');
  return { status: 200, contentType: 'text/event-stream', body: body + ending };
}

// These run on the provider's side, where they reach the web and so the repository's published source.
const HOSTED_TOOL = /^(web_|mcp|code_interpreter|code_execution|file_search|x_search|openrouter:)/;

export function withoutHostedTools(holder: Json): Json {
  if (!Array.isArray(holder.tools)) return holder;
  return { ...holder, tools: holder.tools.filter((tool) => !(isJson(tool) && HOSTED_TOOL.test(String(tool.type)))) };
}
