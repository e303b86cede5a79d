import { defineConfig } from 'vite';

export default defineConfig({
  logLevel: 'error',
  // The content security policy allows no `data:` address.
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
  },
});
