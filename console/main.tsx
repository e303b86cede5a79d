import '@xyflow/react/dist/base.css';
import './style.css';
import { createRoot } from 'react-dom/client';
import { enter } from './api.ts';
import { App } from './app.tsx';
import { Problem } from './parts.tsx';

const root = createRoot(document.getElementById('app') as HTMLElement);
enter().then(
  () => root.render(<App />),
  (error: Error) => root.render(<Problem text={error.message} />),
);
