//! What comes before a connection.

use qvm_protocol::*;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

fn request(text: &[u8]) -> Result<Request, Error> {
    Request::decode(&[b"\xff\xff\xff\xff", text].concat())
}

#[test]
fn requests_and_replies_read_back() {
    let letters = (0..1000u32)
        .map(|n| b'#' + (n * n / 3 % 90) as u8)
        .filter(|&c| c != b'%');
    for sent in [
        Request::GetChallenge {
            nonce: None,
            game: "".into(),
        },
        Request::GetChallenge {
            nonce: Some(-4),
            game: "Quake3Arena".into(),
        },
        Request::Connect {
            userinfo: letters.collect(),
        },
        Request::GetInfo { tag: "xxx".into() },
        Request::GetStatus { tag: "".into() },
        Request::Rcon {
            password: "secret".into(),
            command: "say \"a  b\" // c".into(),
        },
    ] {
        assert_eq!(Request::decode(&sent.encode()).unwrap(), sent);
    }
    let player = PlayerStatus {
        score: -1,
        ping: 30,
        name: "^1A b".into(),
    };
    for sent in [
        Reply::Challenge {
            challenge: -1,
            nonce: None,
            protocol: None,
        },
        Reply::Challenge {
            challenge: 1,
            nonce: Some(2),
            protocol: Some(71),
        },
        Reply::Connected { challenge: Some(1) },
        Reply::Print("Two\nlines\n".into()),
        Reply::Info("\\a\\b".into()),
        Reply::Status {
            info: "\\a\\b".into(),
            players: vec![player; 2],
        },
        Reply::Disconnect,
    ] {
        assert_eq!(Reply::decode(&sent.encode()).unwrap(), sent);
    }
}

#[test]
fn requests_are_read_as_people_send_them() {
    assert_eq!(
        request(b"GetStatus\n").unwrap(),
        Request::GetStatus { tag: "".into() }
    );
    let rcon = Request::Rcon {
        password: "a b".into(),
        command: "map q3dm1".into(),
    };
    assert_eq!(request(b"rcon  \"a b\"  map q3dm1\0junk").unwrap(), rcon);
    let long_tag = [&b"getinfo "[..], &[b'x'; 129]].concat();
    for bad in [
        &b""[..],
        b"getinfo a\\b",
        &long_tag,
        b"connect ",
        b"connect \xff\xff",
        b"connect \0\x09a",
    ] {
        assert!(request(bad).is_err(), "{}", bad.escape_ascii());
    }
    let error = Offer::from_userinfo(b"\\protocol\\43").unwrap_err();
    assert_eq!(
        error.to_string(),
        "protocol 43 is not served, only 68 and 71"
    );
}

#[test]
fn a_name_cannot_forge_a_line_of_status() {
    let status = |name: &str| Reply::Status {
        info: "".into(),
        players: vec![PlayerStatus {
            score: 0,
            ping: 0,
            name: name.into(),
        }],
    };
    assert_eq!(
        Reply::decode(&status("a\"\n9 9 \"b").encode()).unwrap(),
        status("a9 9 b")
    );
}

#[test]
fn a_challenge_holds_for_one_address_and_a_while() {
    let address = |text: &str| text.parse::<SocketAddr>().unwrap();
    let (challenges, asker) = (Challenges::new([1; 32]), address("192.0.2.1:5"));
    let challenge = challenges.issue(15_999, asker);
    assert!(challenges.is_valid(31_999, asker, challenge));
    assert!(!challenges.is_valid(32_000, asker, challenge));
    assert!(!challenges.is_valid(15_999, address("192.0.2.1:6"), challenge));
    assert!(!challenges.is_valid(15_999, address("192.0.2.2:5"), challenge));
    assert!(!Challenges::new([2; 32]).is_valid(15_999, asker, challenge));
}

#[test]
fn replies_are_limited_for_each_address_and_for_all() {
    let allowed = |address: fn(u64) -> IpAddr| {
        let mut limiter = RateLimiter::new(1, Allowance::ADDRESS, Allowance::TOTAL);
        (0..10_000)
            .filter(|&now| limiter.allows(now, address(now)))
            .count()
    };
    assert_eq!(allowed(|_| [192, 0, 2, 1].into()), 19);
    assert_eq!(
        allowed(|now| Ipv6Addr::from_bits(1 << 125 | u128::from(now)).into()),
        19
    );
    assert_eq!(allowed(|now| (now as u32).to_be_bytes().into()), 109);

    let mut limiter = RateLimiter::new(1, Allowance::ADDRESS, Allowance::TOTAL);
    for now in 0..1000 {
        limiter.allows(now, [192, 0, 2, 1].into());
    }
    assert!(limiter.allows(1000, [192, 0, 2, 2].into()));
}
