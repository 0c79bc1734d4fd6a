//! `doctor --live`.

use serde_json::json;

use crate::{
    assert_holds,
    harness::Magpie,
    stand_ins::{
        discord::{OWNER, Options, TOKEN},
        model::{Format, ScriptedModel, Traits},
    },
};

fn pass_the_ordinary_checks(model: &ScriptedModel) -> &ScriptedModel {
    model.says("ready").says("Red.").calls("ping", json!({}))
}

#[tokio::test]
async fn it_tries_her_real_tools_each_lookup_and_a_dm() {
    for format in Format::ALL {
        let mut magpie = Magpie::with(format, Traits::default(), Options::default()).await;
        magpie.set("MAGPIE_MODEL_PRICE", "1,1");
        pass_the_ordinary_checks(&magpie.model)
            .calls("recall_image", json!({ "query": "red square" }))
            .then_says("It says Juniper.");

        let ran = magpie.run(&["doctor", "--live"], "").await;

        assert!(ran.succeeded, "{}", ran.stdout);
        assert_holds!(
            ran.stdout,
            "ok    tool round",
            "ok    Wikipedia",
            "ok    Photon",
            "ok    gateway",
            "ok    DM"
        );
        assert_eq!(magpie.count("spending WHERE dollars > 0"), 1);
        let request = magpie.model.last_request();
        assert!(request.offers("watch_screen") && request.pictures.len() == 2);
        let home = magpie.path("").display().to_string();
        for private in [
            home.trim_end_matches(['/', '\\']),
            TOKEN,
            ScriptedModel::KEY,
            "client_id",
            "owner@",
        ] {
            assert!(!ran.stdout.contains(private), "{private}: {}", ran.stdout);
        }
        magpie.discord.wait_until_connected().await;
        let magpie = magpie.serving().await;
        let dm = magpie.owner().answers().pop().unwrap();
        assert_eq!(dm.attachments.len(), 1);
        let owner = magpie.owner().expecting("The button works.");
        owner
            .answer_to(&owner.person.clicks(dm.id, "Test this button"))
            .await;
        magpie.assert_nothing_was_rejected();
    }
}

#[tokio::test]
async fn each_failure_names_its_fix() {
    let mut magpie = Magpie::new().await;
    magpie.set("SERPER_API_KEY", "a-wrong-key");
    magpie.discord.close_dms(OWNER);
    magpie.discord.turn_away_with(Some(4011));
    pass_the_ordinary_checks(&magpie.model)
        .calls("recall_image", json!({ "query": "red square" }))
        .fails(400, None);

    let ran = magpie.run(&["doctor", "--live"], "").await;

    assert!(!ran.succeeded && !ran.stdout.contains("a-wrong-key"));
    assert_holds!(
        ran.stdout,
        "FAIL  tool round",
        "check MAGPIE_MODEL",
        "FAIL  Serper",
        "correct SERPER_API_KEY",
        "FAIL  gateway",
        "Turned away.",
        "FAIL  DM",
        "allow DMs"
    );
}
