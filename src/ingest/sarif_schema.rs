//! The parts of SARIF 2.1 that Tribunal reads. SARIF makes nearly every property optional, so each has a default.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifLog {
    pub version: Option<String>,
    pub runs: Option<Vec<SarifRun>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifRun {
    pub tool: SarifTool,
    pub results: Option<Vec<SarifResult>>,
    pub artifacts: Vec<SarifArtifact>,
    pub invocations: Vec<SarifInvocation>,
    pub version_control_provenance: Vec<Provenance>,
    pub original_uri_base_ids: HashMap<String, ArtifactLocation>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifInvocation {
    pub execution_successful: Option<bool>,
    pub tool_execution_notifications: Option<Vec<SarifNotification>>,
    pub tool_configuration_notifications: Option<Vec<SarifNotification>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifNotification {
    pub level: Option<String>,
    pub message: SarifMessage,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Provenance {
    pub revision_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifTool {
    pub driver: ToolComponent,
    pub extensions: Vec<ToolComponent>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolComponent {
    pub name: Option<String>,
    pub rules: Option<Vec<SarifRule>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifRule {
    pub id: String,
    pub short_description: Option<SarifMessage>,
    pub help_uri: Option<String>,
    pub message_strings: HashMap<String, SarifMessage>,
    pub default_configuration: RuleConfiguration,
    pub properties: HashMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RuleConfiguration {
    pub level: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifResult {
    pub rule_id: Option<String>,
    pub rule_index: Option<i64>,
    pub rule: Option<RuleReference>,
    pub kind: Option<String>,
    pub level: Option<String>,
    pub message: SarifMessage,
    pub locations: Vec<SarifLocation>,
    pub related_locations: Vec<SarifLocation>,
    pub code_flows: Vec<CodeFlow>,
    pub fixes: Vec<SarifFix>,
    pub suppressions: Option<Vec<Suppression>>,
    pub baseline_state: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RuleReference {
    pub id: Option<String>,
    pub index: Option<i64>,
    pub tool_component: Option<ComponentReference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ComponentReference {
    pub index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifMessage {
    pub text: Option<String>,
    pub markdown: Option<String>,
    pub id: Option<String>,
    pub arguments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifLocation {
    pub physical_location: PhysicalLocation,
    pub message: SarifMessage,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PhysicalLocation {
    pub artifact_location: ArtifactLocation,
    pub region: SarifRegion,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifArtifact {
    pub location: ArtifactLocation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ArtifactLocation {
    pub uri: Option<String>,
    pub uri_base_id: Option<String>,
    pub index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifRegion {
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
    pub start_column: Option<u32>,
    pub end_column: Option<u32>,
    pub snippet: Option<SarifMessage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CodeFlow {
    pub thread_flows: Vec<ThreadFlow>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ThreadFlow {
    pub locations: Vec<FlowStep>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FlowStep {
    pub location: SarifLocation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SarifFix {
    pub artifact_changes: Vec<ArtifactChange>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ArtifactChange {
    pub artifact_location: ArtifactLocation,
    pub replacements: Vec<RegionChange>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct RegionChange {
    pub deleted_region: SarifRegion,
    pub inserted_content: Option<SarifMessage>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Suppression {
    /// Drafts of the standard called it `state`, and some tools still do.
    #[serde(alias = "state")]
    pub status: Option<String>,
    pub kind: Option<String>,
    pub justification: Option<String>,
}
