// Requests to the server. A refusal becomes an error that carries the server's message.

let waiting = 0;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  document.body.classList.toggle("waiting", ++waiting > 0);
  try {
    const reply = await fetch(`/api/${path}`, body ? post : {}).catch(() => {
      throw new Refusal("The server does not answer. Is its command still running?");
    });
    const content = await reply.json().catch(() => ({ error: "The server failed. Its terminal says why." }));
    if (!reply.ok) throw new Refusal(content.error, reply.status);
    return content;
  } finally {
    document.body.classList.toggle("waiting", --waiting > 0);
  }
}
