//! `isofold completions`: a shell's name goes in; a script that teaches it the command line comes out.

use crate::failure::Result;
use crate::report::Report;
use clap::CommandFactory;
use clap_complete::Shell as Dialect;

const AFTER_HELP: &str = "\
To load them in every new shell, add its line to its start-up file:
  ~/.bashrc                   eval \"$(isofold completions bash)\"
  ~/.zshrc, after compinit    eval \"$(isofold completions zsh)\"
  ~/.config/fish/config.fish  isofold completions fish | source
  $PROFILE                    isofold completions powershell | Out-String | Invoke-Expression";

#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Args {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

pub fn run(args: &Args) -> Result<Report> {
    let dialect = match args.shell {
        Shell::Bash => Dialect::Bash,
        Shell::Zsh => Dialect::Zsh,
        Shell::Fish => Dialect::Fish,
        Shell::Powershell => Dialect::PowerShell,
    };
    let mut script = Vec::new();
    clap_complete::generate(dialect, &mut crate::Cli::command(), "isofold", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    let json = serde_json::json!({"shell": dialect.to_string(), "script": script});
    Ok(Report::new(script, json))
}
