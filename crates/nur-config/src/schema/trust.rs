/// What a project's file may do with a setting.
#[derive(Clone, Copy)]
pub(crate) enum Trust {
    /// Any value applies at once: it only tightens, or only changes the display.
    Always,
    Consent,
    /// Only the user may set it.
    Never,
    /// A value no higher than the present one applies at once.
    Lower,
    /// As `Lower`, where 0 is no limit on a prompt's steps.
    Turns,
    /// As `Lower`, where 0 is no limit on a prompt's cost.
    PromptCost,
    /// As `Lower`, where an unset value is the default window.
    Window,
    /// As `Lower`, where 0 is no limit and an unset class has the general limit.
    OutputLimit,
    /// This value applies at once.
    Only(bool),
    /// A project can turn it on, and never off.
    Latch,
    /// A list that adds nothing to the present one applies at once.
    Subset,
    /// A mode that is no looser in any respect applies at once, and `yolo` never does.
    Mode,
}
