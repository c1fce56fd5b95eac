//! The command line without the UI: prompts, output forms and exit codes.

use nur_testkit::{Context, Reply, Wire};

#[test]
fn the_answer_alone_goes_to_standard_output_on_every_wire() {
    for wire in [Wire::Chat, Wire::Responses, Wire::Messages] {
        let test = Context::new().wire(wire);
        test.script([Reply::text("Hello.")]);
        assert_eq!(test.run(&["-p", "hi"]).success().stdout, "Hello.\n");
    }
}
