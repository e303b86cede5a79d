import { useEffect, useState } from 'react';
import type { ConsoleState } from '../src/protocols/overview.ts';

type Input = Readonly<Record<string, string | undefined>>;

const PASS = 'pass';
const REFRESH_MS = 1000;
const EVENTS_KEPT = 1000;

async function post<T>(path: string, secret: string, input: Input = {}): Promise<T> {
  const headers = { authorization: secret, 'content-type': 'application/json' };
  const response = await fetch(path, { method: 'POST', headers, body: JSON.stringify(input) });
  const value = await response.json();
  if (!response.ok) throw new Error(`${value.refusal.reason} ${value.refusal.remedy}`);
  return value;
}

/** Trades the link's secret for one that this tab keeps. */
export async function enter(): Promise<void> {
  const link = location.hash.slice(1);
  history.replaceState(undefined, '', '/');
  if (link) sessionStorage.setItem(PASS, await post('/enter', link));
}

export function ask<T>(name: string, input?: Input): Promise<T> {
  return post(`/api/${name}`, sessionStorage.getItem(PASS) ?? '', input);
}

export interface Asked<T> {
  readonly value?: T | undefined;
  readonly error?: string | undefined;
}

/** Asks again when the input or `version` changes, and never when there is no input. */
export function useAnswer<T>(name: string, input: Input | undefined, version?: unknown): Asked<T> {
  const question = JSON.stringify(input);
  const [answer, setAnswer] = useState<Asked<T> & { question?: string }>({});
  useEffect(() => {
    if (question === undefined) return undefined;
    let isCurrent = true;
    ask<T>(name, JSON.parse(question)).then(
      (value) => isCurrent && setAnswer({ question, value }),
      (error: Error) => isCurrent && setAnswer({ question, error: error.message }),
    );
    return () => {
      isCurrent = false;
    };
  }, [name, question, version]);
  return answer.question === question ? answer : {};
}

/** Follows the mesh for as long as the page is open. */
export function useLiveState(): Asked<ConsoleState> {
  const [live, setLive] = useState<Asked<ConsoleState>>({});
  useEffect(() => {
    let isOpen = true;
    let known: ConsoleState | undefined;
    const follow = async (): Promise<void> => {
      try {
        const next = await ask<ConsoleState>('state', { after: known?.size.toString() });
        known = { ...next, events: [...next.events, ...(known?.events ?? [])].slice(0, EVENTS_KEPT) };
        setLive({ value: known });
        // An answer with no events is one that has waited for them.
        if (isOpen) setTimeout(follow, next.events.length > 0 ? REFRESH_MS : 0);
      } catch (error) {
        setLive({ value: known, error: (error as Error).message });
        if (isOpen) setTimeout(follow, REFRESH_MS);
      }
    };
    void follow();
    return () => {
      isOpen = false;
    };
  }, []);
  return live;
}
