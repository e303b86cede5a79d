import { Agent } from 'node:http';
import express from 'express';
import { createProxyMiddleware } from 'http-proxy-middleware';
import { importSPKI, jwtVerify } from 'jose';
import { announce } from '../parts/serving.ts';

/** The gateway that a team would write for itself: it checks a JWT, and passes the body on unread. */

const [target, publicKey = ''] = process.argv.slice(2);
const key = await importSPKI(Buffer.from(publicKey, 'base64url').toString(), 'EdDSA');

await announce(
  express()
    .disable('x-powered-by')
    .use((request, response, next) => {
      const token = request.headers.authorization?.slice('Bearer '.length) ?? '';
      jwtVerify(token, key, { algorithms: ['EdDSA'], audience: 'gateway' }).then(
        () => next(),
        () => response.sendStatus(401),
      );
    })
    .use(createProxyMiddleware({ target, agent: new Agent({ keepAlive: true }) })),
);
