import { render } from 'preact';
import { App } from './app.js';

const root = document.getElementById('page:root');
if (root) render(<App />, root);
