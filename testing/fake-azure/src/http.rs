//! As much HTTP/1.1 over TLS as the tests need, with a thread for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

/// Names are in lower case.
pub type Headers = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, target: &str) -> Self {
        Self { method: method.into(), target: target.into(), headers: Vec::new(), body: Vec::new() }
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The path as sent, without the query.
    pub fn raw_path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The decoded path.
    pub fn path(&self) -> String {
        percent_encoding::percent_decode_str(self.raw_path()).decode_utf8_lossy().into_owned()
    }

    pub fn query_pairs(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.target.split_once('?').unwrap_or_default().1.as_bytes())
    }

    pub fn query(&self, name: &str) -> Option<String> {
        self.query_pairs().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.into())
    }

    /// Where the client believes that it sent the request.
    pub fn origin(&self) -> String {
        format!("https://{}", self.header("host").unwrap_or_default())
    }

    /// This request's URL with one query parameter set, as a link to another page.
    pub fn url_with(&self, name: &str, value: &str) -> String {
        let others = self.query_pairs().filter(|(key, _)| !key.eq_ignore_ascii_case(name));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(others)
            .append_pair(name, value)
            .finish();
        format!("{}{}?{query}", self.origin(), self.raw_path())
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn empty(status: u16) -> Self {
        Self::new(status, Vec::new())
    }

    pub fn of(status: u16, body: &Value) -> Self {
        Self::new(status, serde_json::to_vec(body).expect("JSON values serialise"))
            .with_header("content-type", "application/json; charset=utf-8")
    }

    /// An error as Resource Manager words them.
    pub fn error(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self::of(status, &json!({ "error": { "code": code, "message": message.into() } }))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.headers, name)
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

fn header<'a>(headers: &'a Headers, name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

/// Listens on a free loopback port until dropped.
pub struct Server {
    scheme: &'static str,
    port: u16,
    stopping: Arc<AtomicBool>,
}

impl Server {
    /// Without `tls` it speaks plain HTTP.
    pub(crate) fn start(
        tls: impl Into<Option<Arc<ServerConfig>>>,
        handler: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static,
    ) -> Self {
        let tls = tls.into();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let port = listener.local_addr().expect("the listener is bound").port();
        let stopping = Arc::new(AtomicBool::new(false));
        let (stop, handler) = (Arc::clone(&stopping), Arc::new(handler));
        thread::spawn(move || {
            for socket in listener.incoming().take_while(|_| !stop.load(Ordering::SeqCst)).flatten() {
                let (tls, handler) = (tls.clone(), Arc::clone(&handler));
                // A client that goes away is no fault of the server's.
                thread::spawn(move || accept(tls, socket, &*handler).ok());
            }
        });
        Self { scheme, port, stopping }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self) -> String {
        format!("{}://127.0.0.1:{}", self.scheme, self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        // Wakes the thread that waits in `accept`.
        TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).ok();
    }
}

fn accept(
    tls: Option<Arc<ServerConfig>>,
    socket: TcpStream,
    handler: &dyn Fn(&Request) -> Option<Response>,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let Some(tls) = tls else { return converse(socket, handler) };
    let connection = ServerConnection::new(tls).map_err(io::Error::other)?;
    converse(StreamOwned::new(connection, socket), handler)
}

fn converse(stream: impl Read + Write, handler: &dyn Fn(&Request) -> Option<Response>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let (line, headers) = read_head(&mut stream)?;
        let mut words = line.split(' ');
        let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let body = read_body(&mut stream, &headers)?;
        let request = Request { headers, body, ..Request::new(method, target) };
        let Some(response) = handler(&request) else { return Ok(()) };
        // The reply to HEAD states the length of a body that it does not carry.
        let stated = response.header("content-length").filter(|_| method == "HEAD");
        let length = stated.map_or_else(|| response.body.len().to_string(), String::from);
        let body = if method == "HEAD" { &[][..] } else { &response.body };
        write(
            stream.get_mut(),
            &format!("HTTP/1.1 {} -", response.status),
            &response.headers,
            &length,
            body,
        )?;
    }
}

/// Sends one request to a loopback port.
pub(crate) fn send(tls: Arc<ClientConfig>, port: u16, request: &Request) -> io::Result<Response> {
    let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    socket.set_nodelay(true)?;
    let connection = ClientConnection::new(tls, Ipv4Addr::LOCALHOST.into()).map_err(io::Error::other)?;
    let mut stream = BufReader::new(StreamOwned::new(connection, socket));
    let mut headers = request.headers.clone();
    headers.retain(|(name, _)| name != "host");
    headers.push(("host".into(), format!("127.0.0.1:{port}")));
    let line = format!("{} {} HTTP/1.1", request.method, request.target);
    write(stream.get_mut(), &line, &headers, &request.body.len().to_string(), &request.body)?;

    let (line, headers) = read_head(&mut stream)?;
    let status = line.split(' ').nth(1).unwrap_or_default().parse().map_err(io::Error::other)?;
    let bodiless = request.method == "HEAD" || status == 304;
    let body = if bodiless { Vec::new() } else { read_body(&mut stream, &headers)? };
    Ok(Response { status, headers, body })
}

fn write(
    stream: &mut impl Write,
    line: &str,
    headers: &Headers,
    length: &str,
    body: &[u8],
) -> io::Result<()> {
    let mut head = format!("{line}\r\ncontent-length: {length}\r\n");
    for (name, value) in headers {
        if !matches!(name.as_str(), "content-length" | "transfer-encoding" | "connection" | "keep-alive") {
            head += &format!("{name}: {value}\r\n");
        }
    }
    stream.write_all(format!("{head}\r\n").as_bytes())?;
    stream.write_all(body)?;
    stream.flush()
}

fn read_line(stream: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    match stream.read_line(&mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line.trim_end().into()),
    }
}

fn read_head(stream: &mut impl BufRead) -> io::Result<(String, Headers)> {
    let first = read_line(stream)?;
    let mut headers = Vec::new();
    while let Some((name, value)) = read_line(stream)?.split_once(':') {
        headers.push((name.to_lowercase(), value.trim().into()));
    }
    Ok((first, headers))
}

fn read_body(stream: &mut impl BufRead, headers: &Headers) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    if header(headers, "transfer-encoding").is_none() {
        body.resize(header(headers, "content-length").unwrap_or("0").parse().map_err(io::Error::other)?, 0);
        stream.read_exact(&mut body)?;
        return Ok(body);
    }
    loop {
        let size = u64::from_str_radix(&read_line(stream)?, 16).map_err(io::Error::other)?;
        stream.by_ref().take(size).read_to_end(&mut body)?;
        read_line(stream)?;
        if size == 0 {
            return Ok(body);
        }
    }
}
