//! The test kit's MCP server as a program. Its argument, if any, is a number of extra tools.

fn main() {
    nur_testkit::mcp::serve_stdio(
        std::env::args().nth(1).map_or(0, |count| count.parse().expect("a number")),
    );
}
